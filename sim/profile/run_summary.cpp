#include "sim/profile/run_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "arch/artifacts/programs.h"
#include "arch/artifacts/utilization.h"
#include "arch/bus.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

std::vector<StepSummary> list_steps(const Artifacts& artifacts, const std::vector<int64_t>& program_cycles) {
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  std::vector<StepSummary> steps;
  size_t program = 0;
  for (const RunStep& step : artifacts.metadata ? artifacts.metadata->steps : std::vector<RunStep>{ProgramStep()}) {
    if (const auto* host = std::get_if<HostStep>(&step)) {
      steps.push_back({.is_on_host = true, .work = host->operators, .estimated_seconds = host->estimated_seconds});
    } else {
      steps.push_back(
          {.work = counted(parts.at(program).instructions, "instruction"), .cycles = program_cycles.at(program)});
      ++program;
    }
  }
  return steps;
}

double utilization_of(const RunSummary& summary) {
  return utilization(summary.macs, summary.made_products, summary.cycles, summary.peak_products);
}

double frames_per_second(const RunSummary& summary, double clock_mhz) {
  return summary.cycles == 0 ? 0 : clock_mhz * 1e6 / static_cast<double>(summary.cycles);
}

std::string step_json(const StepSummary& step) {
  if (!step.is_on_host) return fmt::format(R"({{"on": "core", "cycles": {}}})", step.cycles);
  return fmt::format(R"({{"on": "host", "operators": {}, "estimated_seconds": {}}})", json_quote(step.work),
                     step.estimated_seconds);
}

std::string board_members(const RunSummary& summary) {
  const Bus& bus = summary.bus;
  if (bus.board == nullptr) return "";
  return fmt::format(R"(,
  "board": {},
  "clock_mhz": {},
  "frames_per_second": {},
  "instruction_bytes": {},
  "dram_bytes": {})",
                     json_quote(bus.board->name), bus.clock_mhz, frames_per_second(summary, bus.clock_mhz),
                     summary.traffic.instruction_bytes, summary.traffic.bytes());
}

}  // namespace

RunSummary summarize_run(const Artifacts& artifacts, const Bus& bus, const std::vector<int64_t>& program_cycles,
                         const Traffic& traffic) {
  const int64_t made_products = count_made_products(artifacts).total;
  return {.model = artifacts.name,
          .array_size = artifacts.arch.array_size,
          .peak_products = peak_products(artifacts.arch),
          .bus = bus,
          .cycles = std::accumulate(program_cycles.begin(), program_cycles.end(), int64_t{0}),
          .macs = artifacts.metadata ? artifacts.metadata->macs : made_products,
          .macs_are_padded = !artifacts.metadata,
          .made_products = made_products,
          .host_macs = artifacts.metadata ? artifacts.metadata->host_macs() : 0,
          .traffic = traffic,
          .steps = list_steps(artifacts, program_cycles)};
}

std::string print_run_summary(const RunSummary& summary, double clock_mhz) {
  const Bus& bus = summary.bus;
  const std::string memory = bus.board != nullptr ? fmt::format("a model of {}'s memory", bus.board->name)
                                                  : fmt::format("DRAM latency {}", bus.dram_latency_cycles);
  return fmt::format("{} cycles {}, {:.1f}% utilization{}, {:.1f} frames a second at {} MHz ({}-bit AXI, {})",
                     with_commas(summary.cycles), summary.is_estimate ? "by estimate" : "on the RTL",
                     100 * utilization_of(summary), summary.macs_are_padded ? " (padding included)" : "",
                     frames_per_second(summary, clock_mhz), clock_mhz, bus.axi_width_bits, memory);
}

std::vector<std::vector<std::string>> step_table(const RunSummary& summary, double clock_mhz) {
  if (summary.host_macs == 0 && std::ranges::count(summary.steps, false, &StepSummary::is_on_host) <= 1) return {};
  const auto core_ms = [&](int64_t cycles) {
    return fmt::format("{:.3f}", static_cast<double>(cycles) / clock_mhz / 1e3);
  };
  const auto host_ms = [](double seconds) { return fmt::format("{:.3f}", 1e3 * seconds); };
  std::vector<std::vector<std::string>> rows = {{"step", "work", "cycles", "core ms", "host ms (estimate)"}};
  double host_seconds = 0;
  for (const StepSummary& step : summary.steps) {
    host_seconds += step.estimated_seconds;
    if (step.is_on_host) {
      rows.push_back({"host", step.work, "", "", host_ms(step.estimated_seconds)});
    } else {
      rows.push_back({"core", step.work, with_commas(step.cycles), core_ms(step.cycles), ""});
    }
  }
  rows.push_back({"total", "", with_commas(summary.cycles), core_ms(summary.cycles), host_ms(host_seconds)});
  return rows;
}

std::string run_summary_json(const RunSummary& summary, const std::string& more_members) {
  return fmt::format(R"({{
  "version": 1,
  "model": {},
  "estimate": {},
  "cycles": {},
  "macs": {},
  "macs_include_padding": {},
  "made_products": {},
  "host_macs": {},
  "utilization": {},
  "array_size": {},
  "peak_products": {},
  "axi_width": {},
  "dram_latency": {}{},
  "steps": {}{}
}}
)",
                     json_quote(summary.model), summary.is_estimate, summary.cycles, summary.macs,
                     summary.macs_are_padded, summary.made_products, summary.host_macs, utilization_of(summary),
                     summary.array_size, summary.peak_products, summary.bus.axi_width_bits,
                     summary.bus.dram_latency_cycles, board_members(summary),
                     json_array(summary.steps, step_json, ",\n    "), more_members);
}

}  // namespace systola
