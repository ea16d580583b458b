#include "compiler/report/profile_model.h"

#include <optional>
#include <span>
#include <utility>

#include "arch/artifacts/programs.h"
#include "arch/int8/timing.h"
#include "compiler/schedule/cost/cycle_model.h"

namespace systola {
namespace {

/// The cycle model and the timeline each have a function for either kind of instruction.
template <typename AnyInstruction>
Timeline estimate_timeline(const Artifacts& artifacts, std::span<const AnyInstruction> program, const Bus& bus) {
  const Target target(artifacts.arch, bus);
  std::vector<Timeline> timelines;
  for (const ProgramPart& part : program_parts(artifacts)) {
    const auto instructions = program.subspan(part.first_instruction, part.instructions);
    auto estimate = estimate_cycles(instructions, target);
    timelines.push_back(estimated_timeline(instructions, std::move(estimate.timings), estimate.cycles));
    timelines.back().traffic = estimate.traffic;
  }
  return join_timelines(std::move(timelines));
}

template <typename AnyInstruction>
Timeline record_timeline(const Artifacts& artifacts, std::span<const AnyInstruction> program,
                         RtlDeviceOptions options) {
  std::optional<TimelineRecorder> recorder;
  options.trace = [&](int64_t /*run*/, Trace trace) {
    if (recorder) recorder->record(trace);
  };
  RtlDevice device(options);
  device.load(artifacts);
  std::vector<Timeline> timelines;
  for (const ProgramPart& part : program_parts(artifacts)) {
    const size_t number = timelines.size();
    recorder.emplace(program.subspan(part.first_instruction, part.instructions));
    std::vector<Bytes> inputs;
    inputs.reserve(part.inputs.size());
    for (const Region& input : part.inputs) inputs.emplace_back(input.size * artifacts.arch.vector_bytes());
    device.select(number);
    device.start(inputs);
    device.finish();
    timelines.emplace_back(recorder->timeline()).traffic = device.program_costs()[number].traffic;
  }
  return join_timelines(std::move(timelines));
}

}  // namespace

Profile profile_model(const Artifacts& artifacts, const RtlDeviceOptions& options, bool is_estimate) {
  const Bus& bus = options.testbench.bus;
  ProfiledProgram program(artifacts);
  const auto follow = [&](const auto& instructions) {
    if (artifacts.metadata && artifacts.metadata->program_count() == 0) return Timeline{.is_estimate = is_estimate};
    return is_estimate ? estimate_timeline(artifacts, std::span(instructions), bus)
                       : record_timeline(artifacts, std::span(instructions), options);
  };
  Timeline timeline = program.int8_instructions() != nullptr ? follow(*program.int8_instructions())
                                                             : follow(*program.tensil_instructions());
  return make_profile(artifacts, std::move(program), bus, std::move(timeline));
}

}  // namespace systola
