#include "sim/harness/watchdog.h"

#include <fmt/core.h>

#include <algorithm>

#include "arch/isa/disassemble.h"
#include "arch/isa/encoding.h"
#include "runtime/loader/driver_program.h"
#include "support/text.h"

namespace systola {
namespace {

/// The bus can be quiet while the core works through its queues, which hold no more instructions than this.
constexpr int64_t kQueuedInstructions = 1024;
constexpr int64_t kLeastPatienceCycles = 10'000;

}  // namespace

Watchdog::Watchdog(const Testbench& testbench, const Bytes& stream, int64_t first_instruction, const Artifacts& model)
    : testbench_(testbench),
      program_(decode_program(stream, model.arch)),
      first_instruction_(first_instruction),
      layers_(model.metadata),
      instruction_bytes_(InstructionLayout(model.arch).size_bytes()),
      work_before_{0} {
  for (const Instruction& instruction : program_) {
    const int64_t flush = instruction.opcode == Opcode::LoadWeights ? 2 * model.arch.array_size : 0;
    work_before_.push_back(work_before_.back() + instruction.count + flush + 2);
  }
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
  return std::ssize(program_) - ceil_div(testbench_.pending_bytes(), instruction_bytes_);
}

int64_t Watchdog::oldest_unfinished() const {
  // The decoder retires every instruction, its own and the other units'.
  const int64_t decoded = std::min(retired_[static_cast<int>(Unit::Decoder)], std::ssize(program_));
  std::array<int64_t, kUnitCount> seen{};
  for (int64_t index = 0; index < decoded; ++index) {
    const auto unit = static_cast<int>(unit_of(program_[index]));
    if (++seen[unit] > retired_[unit]) return index;
  }
  return decoded;
}

void Watchdog::report(const char* what) const {
  const bool is_traced = testbench_.trace().has_value();
  const int64_t at = std::min(is_traced ? oldest_unfinished() : instructions_taken(), std::ssize(program_) - 1);
  // Numbered as the disassembler does, so the driver's preamble is negative.
  const int64_t index = first_instruction_ + at - std::ssize(driver_preamble({}));
  const std::string layer = printable(layers_.name(layers_.layer_of(index)));
  testbench_.fail(fmt::format("the core {} {} instruction {} ({}){}, in cycle {}", what,
                              is_traced ? "at" : "at or shortly before", index, to_string(program_[at]),
                              layer.empty() ? "" : " of layer " + layer,
                              with_commas(testbench_.cycles() - testbench_.quiet_cycles())));
}

}  // namespace systola
