#include "sim/harness/watchdog.h"

#include <fmt/core.h>

#include <algorithm>

#include "arch/artifacts/programs.h"
#include "arch/int8/encoding.h"
#include "arch/int8/text.h"
#include "arch/isa/disassemble.h"
#include "arch/isa/encoding.h"
#include "arch/target.h"
#include "runtime/loader/driver_program.h"
#include "support/text.h"

namespace systola {
namespace {

/// The bus can be quiet while the core works through its queues, which hold no more instructions than this.
constexpr int64_t kQueuedInstructions = 1024;
constexpr int64_t kLeastPatienceCycles = 10'000;

std::string describe(std::span<const uint8_t> instruction, const Architecture& arch) {
  if (Target(arch).has(Capability::Digits)) return int8::to_string(int8::decode_program(instruction).front());
  return to_string(decode_program(instruction, arch).front());
}

}  // namespace

Watchdog::Watchdog(const Testbench& testbench, const Bytes& stream, int64_t first_instruction, const Artifacts& model)
    : testbench_(testbench),
      arch_(model.arch),
      stream_(stream),
      first_instruction_(first_instruction),
      layers_(model.metadata),
      instruction_bytes_(instruction_size_bytes(model.arch)),
      work_before_{0} {
  if (Target(arch_).has(Capability::Digits)) {
    for (const int8::Instruction& instruction : int8::decode_program(stream)) {
      const std::optional<int8::Unit> unit = int8::unit_of(instruction);
      const bool is_queued = unit && static_cast<int>(*unit) < int8::kUnitCount;
      const int64_t constants = instruction.loads_constants ? 2 * arch_.array_size : 0;
      add(is_queued ? trace_unit(*unit) : Unit::Decoder,
          instruction.vectors() + int64_t{instruction.rows} * instruction.taps + constants);
    }
    return;
  }
  for (const Instruction& instruction : decode_program(stream, arch_)) {
    add(unit_of(instruction),
        instruction.count + (instruction.opcode == Opcode::LoadWeights ? 2 * arch_.array_size : 0));
  }
}

void Watchdog::add(Unit unit, int64_t cycles) {
  units_.push_back(unit);
  work_before_.push_back(work_before_.back() + cycles + 2);
}

void Watchdog::check() {
  if (const std::optional<Trace> trace = testbench_.trace()) {
    if (trace->halt_cause() == HaltCause::IllegalInstruction) report("halted on an illegal instruction");
    if (trace->halt_cause() != HaltCause::None) report("halted on an error response from DRAM");
    for (int unit = 0; unit < kUnitCount; ++unit) retired_[unit] += trace->retired(static_cast<Unit>(unit)) ? 1 : 0;
  }
  const int64_t overdue = testbench_.quiet_cycles() - kLeastPatienceCycles - testbench_.bus().dram_latency_cycles;
  if (overdue < 0) return;
  const int64_t taken = instructions_taken();
  const int64_t queued_work = work_before_[taken] - work_before_[std::max<int64_t>(taken - kQueuedInstructions, 0)];
  if (overdue > 4 * queued_work) report("hung");
}

double Watchdog::share_done() const {
  return static_cast<double>(work_before_[instructions_taken()]) / static_cast<double>(work_before_.back());
}

int64_t Watchdog::instructions_taken() const {
  return std::ssize(units_) - ceil_div(testbench_.pending_bytes(), instruction_bytes_);
}

int64_t Watchdog::oldest_unfinished() const {
  // The decoder retires every instruction, its own and the other units'.
  const int64_t decoded = std::min(retired_[static_cast<int>(Unit::Decoder)], std::ssize(units_));
  std::array<int64_t, kUnitCount> seen{};
  for (int64_t index = 0; index < decoded; ++index) {
    const auto unit = static_cast<int>(units_[index]);
    if (++seen[unit] > retired_[unit]) return index;
  }
  return decoded;
}

void Watchdog::report(const char* what) const {
  const bool is_traced = testbench_.trace().has_value();
  const int64_t at = std::min(is_traced ? oldest_unfinished() : instructions_taken(), std::ssize(units_) - 1);
  // Numbered as the disassembler does, so the driver's preamble is negative.
  const int64_t index = first_instruction_ + at - std::ssize(driver_preamble({}));
  const std::string layer = printable(layers_.name(layers_.layer_of(index)));
  testbench_.fail(fmt::format(
      "the core {} {} instruction {} ({}){}, in cycle {}", what, is_traced ? "at" : "at or shortly before", index,
      describe(stream_.subspan(at * instruction_bytes_, instruction_bytes_), arch_),
      layer.empty() ? "" : " of layer " + layer, with_commas(testbench_.cycles() - testbench_.quiet_cycles())));
}

}  // namespace systola
