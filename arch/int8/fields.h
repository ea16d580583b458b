#pragma once

// The layout of an instruction's 128 bits. The encoder, the disassembler and the RTL's package all read it.

#include "arch/int8/instruction.h"

namespace systola::int8 {

// Every instruction begins with these, from bit 0. A wait's unit is stored plus one, and 0 stands for no wait.
constexpr int kOpcodeBits = 4;
constexpr int kUnitBits = 3;
constexpr int kPendingBits = 6;
constexpr int kHeaderBits = kOpcodeBits + kUnitBits + kPendingBits;

constexpr int kLocalAddressBits = 16;
constexpr int kAccumulatorAddressBits = 10;
constexpr int kSourceStepBits = 8;
constexpr int kSourceRowStepBits = 14;
constexpr int kAccumulatorStepBits = 4;
constexpr int kCountBits = 10;
constexpr int kRowsBits = 9;
constexpr int kMoveCountBits = 16;

struct Field {
  const char* name;
  int bits;
  int least = 0;  ///< the bits hold the value less this; a zero point is in two's complement instead
};

/// Calls `visit(field, member)` for each field that follows the header, from the low bits up. Unused bits are zero.
template <typename AnyInstruction, typename Visit>
constexpr void for_each_field(AnyInstruction& it, Visit visit) {
  const auto address = [&](const char* name, auto& member) { visit(Field{name, kLocalAddressBits}, member); };
  const auto flag = [&](const char* name, auto& member) { visit(Field{name, 1}, member); };
  const auto walks = [&] {
    address("source", it.source.first);
    visit(Field{"source_step", kSourceStepBits}, it.source.step);
    visit(Field{"source_row_step", kSourceRowStepBits}, it.source.row_step);
    visit(Field{"accumulator", kAccumulatorAddressBits}, it.accumulator.first);
    visit(Field{"accumulator_step", kAccumulatorStepBits}, it.accumulator.step);
    visit(Field{"accumulator_row_step", kAccumulatorAddressBits}, it.accumulator.row_step);
    visit(Field{"count", kCountBits, 1}, it.count);
    visit(Field{"rows", kRowsBits, 1}, it.rows);
    flag("finishes", it.finishes);
  };
  const auto products = [&] {
    walks();
    address("constants", it.constants);
    visit(Field{"zero_point", 8}, it.zero_point);
    flag("is_high", it.is_high);
    flag("reads_zeros", it.reads_zeros);
  };
  const auto maximum = [&] {
    walks();
    address("low_source", it.low_source);
    flag("wide_source", it.wide_source);
  };
  const Field lanes{"lanes", 6, 1};

  switch (it.opcode) {
    case Opcode::NoOp: return visit(Field{"unit", kUnitBits}, it.unit);
    case Opcode::Load:
    case Opcode::Store:
      address("local", it.source.first);
      visit(Field{"count", kMoveCountBits, 1}, it.count);
      visit(Field{"address", 32}, it.number);
      return flag("dram", it.target);
    case Opcode::MatMul:
      products();
      flag("loads_constants", it.loads_constants);
      return visit(lanes, it.lanes);
    case Opcode::Filter:
      products();
      visit(Field{"taps", 2, 1}, it.taps);
      visit(Field{"lead", 2}, it.lead);
      return visit(Field{"trail", 2}, it.trail);
    case Opcode::Maximum: return maximum();
    case Opcode::LaneMaximum: maximum(); return visit(lanes, it.lanes);
    case Opcode::Drain:
      visit(Field{"unit", kUnitBits}, it.unit);
      visit(Field{"count", kCountBits, 1}, it.count);
      address("result", it.result);
      address("low_result", it.low_result);
      flag("wide_result", it.wide_result);
      visit(Field{"combination", 2}, it.combination);
      address("source", it.source.first);
      visit(Field{"source_step", kSourceStepBits}, it.source.step);
      address("low_source", it.low_source);
      flag("wide_source", it.wide_source);
      address("constants", it.constants);
      flag("loads_constants", it.loads_constants);
      flag("uses_table", it.uses_table);
      return flag("table", it.target);
    case Opcode::LoadTable:
      address("source", it.source.first);
      visit(Field{"count", 8, 1}, it.count);
      return visit(Field{"entry", 9}, it.number);
    case Opcode::Identify: address("local", it.source.first); return visit(Field{"byte", 8}, it.number);
    case Opcode::Configure: visit(Field{"register_number", 4}, it.target); return visit(Field{"value", 28}, it.number);
  }
}

}  // namespace systola::int8
