#include "sim/profile/profile.h"

#include <fmt/core.h>

#include "arch/artifacts/programs.h"
#include "arch/isa/program_check.h"
#include "cli/support/command.h"
#include "cli/support/job.h"
#include "cli/support/simulation_options.h"
#include "compiler/schedule/cost/cycle_model.h"
#include "sim/profile/html_report.h"
#include "sim/profile/perfetto.h"
#include "sim/profile/tables.h"
#include "support/files.h"
#include "support/text_table.h"

namespace systola {
namespace {

std::span<const Instruction> instructions_of(const ProgramPart& part, const Program& program) {
  return std::span(program).subspan(part.first_instruction, part.instructions);
}

Timeline estimate_timeline(const Artifacts& artifacts, const Program& program, const Bus& bus) {
  const Target target(artifacts.arch, bus);
  std::vector<Timeline> timelines;
  for (const ProgramPart& part : program_parts(artifacts)) {
    Estimate estimate = estimate_cycles(instructions_of(part, program), target);
    timelines.push_back(
        estimated_timeline(instructions_of(part, program), std::move(estimate.timings), estimate.cycles));
    timelines.back().traffic = estimate.traffic;
  }
  return join_timelines(std::move(timelines));
}

/// Cycles do not depend on the data, so each program runs on zeros and the host's steps do not run.
Timeline record_timeline(const Artifacts& artifacts, const Program& program, const Bus& bus) {
  TimelineRecorder recorder({});
  RtlDeviceOptions options = announced_device_options(bus);
  options.trace = [&](int64_t /*run*/, Trace trace) { recorder.record(trace); };
  RtlDevice device(options);
  device.load(artifacts);
  std::vector<Timeline> timelines;
  for (const ProgramPart& part : program_parts(artifacts)) {
    const size_t number = timelines.size();
    recorder = TimelineRecorder(instructions_of(part, program));
    std::vector<Bytes> inputs;
    inputs.reserve(part.inputs.size());
    for (const Region& input : part.inputs) inputs.emplace_back(input.size * artifacts.arch.vector_bytes());
    device.select(number);
    device.start(inputs);
    device.finish();
    timelines.emplace_back(recorder.timeline()).traffic = device.program_costs()[number].traffic;
  }
  return join_timelines(std::move(timelines));
}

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
    Program program = checked_program(job.artifacts);
    Timeline timeline{.is_estimate = estimate_};
    if (!job.artifacts.metadata || job.artifacts.metadata->program_count() > 0) {
      timeline = (estimate_ ? estimate_timeline : record_timeline)(job.artifacts, program, bus);
    }
    const Profile profile = make_profile(job.artifacts, std::move(program), bus, std::move(timeline));
    fmt::print("{}\n", print_table(layer_table(profile), 2));
    fmt::print("The columns after \"busy\" count the cycles in which the array waited, by what it waited for.\n");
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
    fmt::print("Wrote {0}.html, and {0}.trace.json for Perfetto\n", base);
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
