#include "arch/int8/waits.h"

#include <algorithm>
#include <functional>

#include "arch/int8/fields.h"
#include "arch/int8/ordering.h"
#include "arch/int8/text.h"
#include "support/error.h"

namespace systola::int8 {

Synchronised synchronise(std::span<const Instruction> program, int lanes) {
  constexpr int32_t kMostPending = (1 << kPendingBits) - 1;
  const std::vector<Needs> all_needs = find_needs(program, lanes);
  Synchronised result;
  Ordering ordering;
  std::vector<int32_t> places(program.size());
  int32_t finisher = kNoInstruction;  // the latest instruction that handed sums to the drain

  for (int32_t index = 0; index < std::ssize(program); ++index) {
    Instruction instruction = program[index];
    SYSTOLA_CHECK(!instruction.wait, "instruction {} ({}) has a wait already", index, to_string(instruction));
    const auto append = [&](const Instruction& next) {
      ordering.append(next);
      result.program.push_back(next);
      result.origins.push_back(index);
    };
    const std::optional<Unit> waiter = unit_of(instruction);
    // The latest need comes first, because waiting for it may settle the earlier ones.
    Needs needs = all_needs[index];
    std::ranges::sort(needs, std::greater());
    for (const int32_t need : needs) {
      if (need == kNoInstruction) break;
      const Unit unit = *unit_of(program[need]);
      if (ordering.follows(*waiter, unit, places[need])) continue;
      SYSTOLA_CHECK(instruction.opcode != Opcode::Drain || need != finisher,
                    "instruction {} ({}) overwrites what the source of its sums ({}) reads", index,
                    to_string(instruction), to_string(program[need]));
      if (instruction.wait) append({.wait = instruction.wait, .unit = *waiter});
      const int32_t pending = std::min(ordering.queued(unit) - 1 - places[need], kMostPending);
      instruction.wait = Wait{unit, static_cast<uint8_t>(pending)};
      ordering.wait(*waiter, *instruction.wait);
    }
    if (waiter) places[index] = ordering.queued(*waiter);
    if (instruction.finishes) finisher = index;
    append(instruction);
  }
  return result;
}

}  // namespace systola::int8
