#pragma once

// A stage as the core runs it, before it is cut into chunks.

#include <array>
#include <vector>

#include "arch/target.h"
#include "compiler/int8/ir/digits.h"
#include "compiler/int8/schedule/operations.h"
#include "compiler/int8/schedule/patterns.h"

namespace systola::int8 {

/// One walk over a plane, with one tile or one set of taps.
struct Sweep {
  int pattern = 0;
  Pass pass;                           ///< the first of those that it joins
  std::array<int, kFilterTaps> tiles;  ///< of each of them
  int lanes = 1;                       ///< as in an Instruction
  PieceAddress constants;              ///< none for a computed tile or a maximum
};

struct SweptBlock {
  Unit unit = Unit::Array;    ///< the array can run a block of a Filter stage, with diagonal tiles
  std::vector<Sweep> sweeps;  ///< in the order in which their sources are made
  int64_t cycles = 0;         ///< without loading tiles or taps
  PieceAddress parameters;
};

struct SweptStage {
  std::vector<Pattern> patterns;
  std::vector<SweptBlock> blocks;
  std::vector<PieceAddress> table;  ///< the used entries of each half, if there is a table
  int64_t constant_vectors = 0;
};

/// The constants have no addresses yet. Where the window engine has more to do than the array beside it, the array
/// takes over some blocks.
std::vector<SweptStage> sweep_stages(const DigitNetwork& network, const Target& target);

}  // namespace systola::int8
