#include "arch/int8/text.h"

#include <fmt/core.h>

#include <array>

namespace systola::int8 {
namespace {

std::string when(bool condition, const std::string& text) { return condition ? text : ""; }

/// Steps are left out where they are the obvious ones.
std::string walk_text(const char* memory, int first, const Walk& walk, int rows) {
  if (rows > 1) return fmt::format("{}[{}:{}:{}]", memory, first, walk.step, walk.row_step);
  return walk.step == 1 ? fmt::format("{}[{}]", memory, first) : fmt::format("{}[{}:{}]", memory, first, walk.step);
}

std::string source_text(const Instruction& it) {
  if (it.reads_zeros) return "zeros";
  return walk_text("local", it.source.first, it.source, it.rows) +
         when(it.wide_source, "&" + walk_text("local", it.low_source, it.source, it.rows));
}

std::string sums_text(const char* name, const Instruction& it) {
  return fmt::format("{}{}{} {} <- {} x{}{}{}", name, when(it.is_high, ".high"), when(it.finishes, ".finish"),
                     walk_text("acc", it.accumulator.first, it.accumulator, it.rows), source_text(it), it.count,
                     when(it.rows > 1, fmt::format(" x{}", it.rows)),
                     when(it.zero_point != 0, fmt::format(", zero point {}", int{it.zero_point})));
}

std::string drain_text(const Instruction& it) {
  constexpr std::array kSigns{"", "+", "*", "?"};
  const char* sign = kSigns.at(static_cast<size_t>(it.combination));
  return fmt::format("drain local[{}]{} <- {}{} x{}{}{}", it.result,
                     when(it.wide_result, fmt::format("&local[{}]", it.low_result)), to_string(it.unit),
                     when(it.combination != Combination::None, fmt::format(" {} {}", sign, source_text(it))), it.count,
                     when(it.loads_constants, fmt::format(", parameters local[{}]", it.constants)),
                     when(it.uses_table, fmt::format(", table {}", it.target)));
}

std::string work_text(const Instruction& it) {
  const int local = it.source.first;
  switch (it.opcode) {
    case Opcode::NoOp: return "noop " + to_string(it.unit);
    case Opcode::Load: return fmt::format("load local[{}] <- dram{}[{}] x{}", local, it.target, it.number, it.count);
    case Opcode::Store: return fmt::format("store dram{}[{}] <- local[{}] x{}", it.target, it.number, local, it.count);
    case Opcode::MatMul:
      return sums_text("matmul", it) +
             when(it.loads_constants && !it.reads_zeros, fmt::format(", tile local[{}] x{}", it.constants, it.lanes));
    case Opcode::Filter:
      return sums_text("filter", it) +
             when(!it.reads_zeros, fmt::format(", taps local[{}] x{}", it.constants, it.taps)) +
             when(it.lead + it.trail != 0, fmt::format(", lead {}, trail {}", it.lead, it.trail));
    case Opcode::Maximum: return sums_text("maximum", it);
    case Opcode::LaneMaximum: return sums_text("lanemaximum", it) + fmt::format(", lanes {}", it.lanes);
    case Opcode::Drain: return drain_text(it);
    case Opcode::LoadTable: return fmt::format("loadtable entry[{}] <- local[{}] x{}", it.number, local, it.count);
    case Opcode::Identify: return fmt::format("identify local[{}] <- byte {}", local, it.number);
    case Opcode::Configure: return fmt::format("configure register {} <- {}", it.target, it.number);
  }
  return fmt::format("opcode {}", static_cast<int>(it.opcode));
}

}  // namespace

std::string to_string(Unit unit) {
  constexpr std::array<const char*, kUnitCount> kNames{"reader", "writer", "array", "window", "drain"};
  const auto number = static_cast<size_t>(unit);
  return number < kNames.size() ? kNames.at(number) : fmt::format("unit {}", number);
}

std::string to_string(const Instruction& instruction) {
  if (!instruction.wait) return work_text(instruction);
  return fmt::format("{}, wait {} {}", work_text(instruction), to_string(instruction.wait->unit),
                     instruction.wait->pending);
}

}  // namespace systola::int8
