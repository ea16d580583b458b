#include "sim/profile/profile.h"

#include "cli/support/command.h"
#include "cli/support/job.h"
#include "cli/support/simulation_options.h"
#include "compiler/report/profile_model.h"
#include "sim/profile/html_report.h"
#include "sim/profile/losses.h"
#include "sim/profile/perfetto.h"
#include "sim/profile/tables.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text_table.h"

namespace systola {
namespace {

class ProfileCommand : public Command {
 public:
  void declare(Options& options) override {
    job_.declare_inputs(options, false);
    simulation_.declare(options);
    declare_target_folder(options, target_);
    options.flag("--estimate", estimate_, "Use the compiler's cycle model, and do not run the RTL");
    options.path("--timings", "FILE", timings_, "Write each instruction's start and end as CSV");
  }

  int run() override {
    const Job job = read_job(job_, {simulation_.report, timings_});
    const Bus bus = simulation_.bus_for(job.artifacts);
    const Profile profile = profile_model(job.artifacts, announced_device_options(bus), estimate_);
    say("{}\n", print_table(layer_table(profile), 2));
    say("The columns after \"busy\" count the cycles in which the array waited, by what it waited for.\n");
    if (profile.layers.size() > 1) {
      say("\nThe layers that lose most cycles against the core's peak:\n{}\n", print_table(loss_table(profile), 3));
      say("{}\n", print_table(kind_table(profile), 2));
    }
    simulation_.print(profile.summary);
    write_files(profile, job.artifacts);
    return 0;
  }

 private:
  void write_files(const Profile& profile, const Artifacts& artifacts) const {
    const std::string base = (target_ / job_.model.stem()).lexically_normal();
    FileSet files;
    files.add(base + ".html", html_report(profile, artifacts, simulation_.bus.quoted_clock_mhz(profile.summary.bus)));
    files.add(base + ".trace.json", perfetto_trace(profile));
    if (!simulation_.report.empty()) files.add(simulation_.report, profile_json(profile));
    if (!timings_.empty()) files.add(timings_, timings_csv(profile));
    files.commit();
    say("Wrote {0}.html, and {0}.trace.json for Perfetto\n", escaped(base));
  }

  JobOptions job_;
  SimulationOptions simulation_;
  std::filesystem::path target_;
  std::filesystem::path timings_;
  bool estimate_ = false;
};

const Registration<ProfileCommand> kRegistration("profile", "Show where a compiled model's cycles go, layer by layer");

}  // namespace
}  // namespace systola
