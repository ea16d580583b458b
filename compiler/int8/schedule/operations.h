#pragma once

// A program before it has addresses. Its instructions work on pieces, which are to local memory what variables are to
// registers.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "arch/int8/instruction.h"

namespace systola::int8 {

using PieceId = int32_t;
constexpr PieceId kNoPiece = -1;

struct DramAddress {
  uint8_t dram = 0;
  int64_t vector = 0;
};

/// Vectors that are in local memory together or not at all: a chunk of a plane, or some constants.
struct Piece {
  int size = 0;
  std::optional<DramAddress> home;  ///< of a constant, an input or an output
};

/// A vector of a piece.
struct PieceAddress {
  PieceId piece = kNoPiece;
  int offset = 0;

  bool operator==(const PieceAddress&) const = default;
};

/// The fields of an instruction that hold local addresses. The last two are written.
enum Role : uint8_t { kSource, kLowSource, kConstants, kResult, kLowResult };
constexpr std::array<Role, 5> kRoles{kSource, kLowSource, kConstants, kResult, kLowResult};

inline uint16_t& address_of(Instruction& instruction, Role role) {
  switch (role) {
    case kSource: return instruction.source.first;
    case kLowSource: return instruction.low_source;
    case kConstants: return instruction.constants;
    case kResult: return instruction.result;
    default: return instruction.low_result;
  }
}

/// An instruction whose addresses count from the start of their pieces.
struct Operation {
  Instruction instruction;
  std::array<PieceId, kRoles.size()> pieces{kNoPiece, kNoPiece, kNoPiece, kNoPiece, kNoPiece};

  void bind(Role role, PieceAddress address) {
    pieces[role] = address.piece;
    address_of(instruction, role) = static_cast<uint16_t>(address.offset);
  }

  PieceAddress constants() const { return {pieces[kConstants], instruction.constants}; }
};

/// Calls `visit(role, piece)` for each piece that it uses.
template <typename Visit>
void for_each_piece(const Operation& operation, Visit visit) {
  for (const Role role : kRoles) {
    if (operation.pieces[role] != kNoPiece) visit(role, operation.pieces[role]);
  }
}

/// All that it takes to compute one chunk of one block of a stage. It leaves its unit's accumulators clear, so tasks
/// may run in any order that has each piece written before it is read.
struct Task {
  int stage = 0;
  int chunk = 0;
  Unit unit = Unit::Array;
  std::vector<Operation> operations;
  std::vector<Operation> table_loads;  ///< which come first, unless the unit has this table already
  int64_t start = 0;                   ///< a rough estimate, once the tasks are in order
};

}  // namespace systola::int8
