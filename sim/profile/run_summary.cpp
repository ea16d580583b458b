#include "sim/profile/run_summary.h"

#include <fmt/core.h>

#include "arch/isa/encoding.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

int64_t padded_macs(const Artifacts& artifacts) {
  int64_t vectors = 0;
  for (const Instruction& instruction : decode_program(artifacts.program, artifacts.arch)) {
    if (instruction.opcode == Opcode::MatMul && !instruction.has(kMatMulZeros)) vectors += instruction.count;
  }
  return vectors * artifacts.arch.array_size * artifacts.arch.array_size;
}

}  // namespace

RunSummary summarize_run(const Artifacts& artifacts, const Bus& bus, int64_t cycles) {
  return {.model = artifacts.name,
          .array_size = artifacts.arch.array_size,
          .bus = bus,
          .cycles = cycles,
          .macs = artifacts.metadata ? artifacts.metadata->macs : padded_macs(artifacts),
          .macs_are_padded = !artifacts.metadata};
}

double utilization(int64_t macs, int64_t cycles, int array_size) {
  return cycles == 0 ? 0 : static_cast<double>(macs) / static_cast<double>(cycles) / (array_size * array_size);
}

std::string print_run_summary(const RunSummary& summary, double clock_mhz) {
  const double frames = summary.cycles == 0 ? 0 : clock_mhz * 1e6 / static_cast<double>(summary.cycles);
  return fmt::format(
      "{} cycles {}, {:.1f}% utilization{}, {:.1f} frames a second at {} MHz ({}-bit AXI, DRAM latency {})",
      with_commas(summary.cycles), summary.is_estimate ? "by estimate" : "on the RTL",
      100 * utilization(summary.macs, summary.cycles, summary.array_size),
      summary.macs_are_padded ? " (padding included)" : "", frames, clock_mhz, summary.bus.axi_width_bits,
      summary.bus.dram_latency_cycles);
}

std::string run_summary_json(const RunSummary& summary, const std::string& more_members) {
  return fmt::format(R"({{
  "version": 1,
  "model": {},
  "estimate": {},
  "cycles": {},
  "macs": {},
  "macs_include_padding": {},
  "utilization": {},
  "array_size": {},
  "axi_width": {},
  "dram_latency": {}{}
}}
)",
                     json_quote(summary.model), summary.is_estimate, summary.cycles, summary.macs,
                     summary.macs_are_padded, utilization(summary.macs, summary.cycles, summary.array_size),
                     summary.array_size, summary.bus.axi_width_bits, summary.bus.dram_latency_cycles, more_members);
}

}  // namespace systola
