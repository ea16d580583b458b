#include "explore/evaluate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arch/target.h"
#include "compiler/build.h"
#include "compiler/check/fewest_bits.h"
#include "compiler/precision.h"
#include "compiler/simplify/simplify.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

template <typename Measure>
double geometric_mean(const std::vector<RunTime>& times, Measure measure) {
  double product = 1;
  for (const RunTime& time : times) product *= std::pow(measure(time), 1 / static_cast<double>(times.size()));
  return product;
}

RunTime time_of(const Artifacts& artifacts) {
  const Metadata& metadata = artifacts.metadata.value();
  const int programs = metadata.program_count();
  RunTime time{metadata.estimated_cycles};
  int programs_before = 0;
  for (const RunStep& step : metadata.steps) {
    const auto* host = std::get_if<HostStep>(&step);
    if (host == nullptr) {
      ++programs_before;
    } else if (host->macs > 0 || programs == 0 || (programs_before > 0 && programs_before < programs)) {
      time.host_seconds += host->estimated_seconds;
    }
  }
  return time;
}

/// `compile_one(graph, options)` gives the artifacts of a model.
template <typename CompileOne>
Design design_of(std::span<const Workload> workloads, const Board& board, const Family& core, CompileOne compile_one) {
  Design design{core.base, resources_on(board, core.base, core.bus), 0, core.bus, core.clock_mhz};
  for (const Workload& workload : workloads) {
    CompileOptions options = workload.options;
    options.schedule.bus = core.bus;
    try {
      design.times.push_back(time_of(compile_one(workload.graph, options)));
    } catch (const UserError& error) {
      if (workloads.size() == 1) throw;
      refuse("{}: {}", printable(workload.name), error.what());
    }
  }
  design.estimated_cycles =
      std::llround(geometric_mean(design.times, [](const RunTime& time) { return static_cast<double>(time.cycles); }));
  return design;
}

}  // namespace

double Design::seconds() const {
  return geometric_mean(times, [&](const RunTime& time) { return time.seconds(clock_mhz); });
}

Resources resources_on(const Board& board, const Architecture& arch, const Bus& bus) {
  return core_resources(arch, choose_memories(arch, {bus.axi_width_bits}, board));
}

std::vector<Workload> simplified(std::span<const Workload> workloads) {
  std::vector<Workload> simple(workloads.begin(), workloads.end());
  for (Workload& workload : simple) {
    verify_graph(workload.graph);
    simplify(workload.graph);
  }
  return simple;
}

Design estimate_design(std::span<const Workload> workloads, const Board& board, const Family& core) {
  return design_of(workloads, board, core, [&](const Graph& graph, const CompileOptions& options) {
    Attempt attempt;
    if (const Target target(core.base); target.has(Capability::Digits)) {
      attempt.allowed_error = aimed_error(max_error_of(options, target), options.samples().size());
    }
    return build(graph, core.base, options, attempt).compilation.artifacts;
  });
}

CompiledDesign compile_design(std::span<const Workload> workloads, const Board& board, const Design& design) {
  std::vector<Compilation> compilations;
  const auto compile_one = [&](const Graph& graph, const CompileOptions& options) -> const Artifacts& {
    return compilations.emplace_back(compile(graph, design.arch, options)).artifacts;
  };
  Design compiled = design_of(workloads, board, {design.arch, design.bus, design.clock_mhz}, compile_one);
  return {std::move(compiled), std::move(compilations)};
}

}  // namespace systola
