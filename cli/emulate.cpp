#include <sched.h>

#include <algorithm>

#include "cli/support/command.h"
#include "cli/support/job.h"
#include "sim/emulator.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kLayersNamed = 5;

int64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void warn_of_saturation(const std::vector<Saturation>& saturations, DataType type) {
  int64_t total = 0;
  std::vector<std::string> layers;
  for (const Saturation& saturation : saturations) {
    total += saturation.values;
    if (saturation.layer.empty() || layers.size() > kLayersNamed) continue;
    layers.push_back(layers.size() == kLayersNamed
                         ? "more"
                         : fmt::format("\"{}\" ({})", printable(saturation.layer), with_commas(saturation.values)));
  }
  if (total == 0) return;
  warn(
      fmt::format("{} saturated{}, so the outputs may be wrong. `systola verify` measures the harm; compiling with "
                  "--calibration on inputs like these{} avoids it",
                  counted(total, "value"), layers.empty() ? "" : " in " + join(layers, ", "),
                  type == DataType::Int8 ? "" : ", or for a wider data type,"));
}

class Emulate : public Command {
 public:
  void declare(Options& options) override {
    job_.declare(options);
    options.integer("--threads", "N", threads_, 1, 1024, "How many runs go at once; by default one for each core");
  }

  int run() override {
    Job job = read_job(job_);
    std::vector<Emulator> emulators(std::min(job.runs, threads_));
    std::vector<Device*> devices;
    devices.reserve(emulators.size());
    for (Emulator& emulator : emulators) devices.push_back(&emulator);
    Session session(std::move(job.artifacts), devices);
    const int status = run_job(job, session);
    for (size_t i = 1; i < emulators.size(); ++i) emulators[0].add_saturations(emulators[i]);
    warn_of_saturation(emulators[0].saturations(), session.artifacts().arch.data_type);
    return status;
  }

 private:
  JobOptions job_;
  int64_t threads_ = usable_cores();
};

const Registration<Emulate> kRegistration("emulate", "Run a compiled model on the bit-exact emulator");

}  // namespace
}  // namespace systola
