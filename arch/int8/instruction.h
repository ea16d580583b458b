#pragma once

// The instructions of the 8-bit core. docs/int8-instructions.md gives the meaning of each.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace systola::int8 {

constexpr int kInstructionBytes = 16;
/// The most taps that one Filter applies.
constexpr int kFilterTaps = 4;
/// Neighbouring vectors of local memory lie in different banks, each with one read and one write port.
constexpr int kLocalBanks = 8;

enum class Opcode : uint8_t {
  NoOp = 0,
  Load = 1,
  Store = 2,
  MatMul = 3,
  Filter = 4,
  Maximum = 5,
  Drain = 6,
  LoadTable = 7,
  LaneMaximum = 8,
  Identify = 14,  ///< drivers send it, and programs do not hold it
  Configure = 15,
};

/// Each unit has a queue, and starts and finishes its instructions in order.
enum class Unit : uint8_t { Reader, Writer, Array, Window, Drain };
constexpr int kUnitCount = 5;
inline constexpr std::array kUnits{Unit::Reader, Unit::Writer, Unit::Array, Unit::Window, Unit::Drain};

/// An array with an entry for each unit.
template <typename Value>
struct ByUnit : std::array<Value, kUnitCount> {
  Value& operator[](Unit unit) { return this->data()[static_cast<int>(unit)]; }
  const Value& operator[](Unit unit) const { return this->data()[static_cast<int>(unit)]; }
};

/// Holds an instruction back until no more than `pending` of the unit's earlier instructions are unfinished.
struct Wait {
  Unit unit = Unit::Reader;
  uint8_t pending = 0;

  bool operator==(const Wait&) const = default;
};

/// Item i of row r is at first + r * row_step + i * step.
struct Walk {
  uint16_t first = 0;
  uint16_t step = 0;
  uint16_t row_step = 0;

  bool operator==(const Walk&) const = default;

  int at(int row, int item) const { return first + row * row_step + item * step; }
};

/// What a Drain does with its operand.
enum class Combination : uint8_t { None, Add, Multiply };

/// One decoded instruction. The fields that its opcode lacks (see fields.h) keep their defaults.
struct Instruction {
  Opcode opcode = Opcode::NoOp;
  std::optional<Wait> wait;
  Unit unit = Unit::Reader;  ///< the one whose queue a NoOp joins, and the one whose sums a Drain takes

  uint32_t count = 1;  ///< vectors in a row or a move, or entries of a table
  uint16_t rows = 1;
  Walk source;       ///< in local memory: what is read, a Drain's operand, or the local side of a move
  Walk accumulator;  ///< in the unit's own accumulators
  /// The local address of a MatMul's tile, a Filter's taps or a Drain's parameters.
  uint16_t constants = 0;
  /// The low digits that go with `source.first`.
  uint16_t low_source = 0;
  uint16_t result = 0;
  uint16_t low_result = 0;
  /// A DRAM address, the first entry of a LoadTable, the byte that Identify gives, or the value of a Configure.
  uint32_t number = 0;

  int8_t zero_point = 0;
  uint8_t lanes = 1;  ///< the columns of a MatMul's tile, or the lanes that a LaneMaximum compares
  uint8_t taps = 1;
  uint8_t lead = 0;    ///< the zeros that a Filter sees before each row
  uint8_t trail = 0;   ///< and after it
  uint8_t target = 0;  ///< the DRAM of a move, the table of a Drain, or the register of a Configure
  Combination combination = Combination::None;

  bool loads_constants = false;  ///< otherwise the last tile or parameters stay
  bool is_high = false;          ///< the products count 256 times
  bool reads_zeros = false;
  bool finishes = false;
  bool wide_source = false;
  bool wide_result = false;
  bool uses_table = false;

  bool operator==(const Instruction&) const = default;

  int64_t vectors() const { return int64_t{count} * rows; }
  /// The vectors that a Filter reads in each row.
  int filter_inputs() const { return static_cast<int>(count) + taps - 1 - lead - trail; }
};

using Program = std::vector<Instruction>;

/// Nothing for a Configure, which the decoder carries out itself.
constexpr std::optional<Unit> unit_of(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::NoOp: return instruction.unit;
    case Opcode::Load:
    case Opcode::Identify: return Unit::Reader;
    case Opcode::Store: return Unit::Writer;
    case Opcode::MatMul: return Unit::Array;
    case Opcode::Filter:
    case Opcode::Maximum:
    case Opcode::LaneMaximum: return Unit::Window;
    case Opcode::Drain:
    case Opcode::LoadTable: return Unit::Drain;
    default: return std::nullopt;
  }
}

}  // namespace systola::int8
