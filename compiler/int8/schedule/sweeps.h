#pragma once

// A stage as the core runs it, before it is cut into chunks.

#include <vector>

#include "compiler/int8/ir/digits.h"
#include "compiler/int8/schedule/constants.h"
#include "compiler/int8/schedule/patterns.h"

namespace systola::int8 {

/// One walk over a plane, with one tile or one set of taps.
struct Sweep {
  int pattern = 0;
  Pass pass;               ///< the first of those that it joins
  PieceAddress constants;  ///< none for a computed tile or a maximum
  int lanes = 1;           ///< as in an Instruction
};

struct SweptStage {
  std::vector<Pattern> patterns;
  std::vector<std::vector<Sweep>> sweeps;  ///< for each block, in the order in which their sources are made
  std::vector<PieceAddress> parameters;    ///< for each block
  std::vector<PieceAddress> table;         ///< the used entries of each half, if there is a table
  int64_t constant_vectors = 0;
};

/// Adds the stages' constants to the pool.
std::vector<SweptStage> sweep_stages(const DigitNetwork& network, ConstantPool& pool);

}  // namespace systola::int8
