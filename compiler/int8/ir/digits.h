#pragma once

// The stage IR in the core's own numbers: all that is left to choose is where and when.
//
// A buffer has one digit or two. Each digit of each block is a plane, with a vector for each pixel.

#include <string>
#include <vector>

#include "arch/int8/arithmetic.h"
#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

constexpr int kHighDigit = 0;
constexpr int kLowDigit = 1;

struct DigitBuffer : Buffer {
  int channels = 0;
  int digits = 1;
  /// The real value is its lane's scale times high + low / 256, less its block's zero point.
  LaneValues scales;
  std::vector<int> zero_points;
  /// For a constant: lane j of pixel p of a plane is at (plane * pixels + p) * N + j.
  std::vector<int8_t> values;

  int planes() const { return blocks * digits; }
  int plane(int block, int digit) const { return block * digits + digit; }
};

/// One digit of a source times one digit of the weights. A maximum uses only `source`.
struct Pass {
  Source source;
  int digit = kHighDigit;
  int8_t zero_point = 0;
  int tile = 0;
  int tile_digit = kHighDigit;  ///< of a computed tile; a constant one has a `tile` for each digit
  bool is_high = true;
};

struct DigitStage {
  LayerOutline outline;
  Work work = Work::Tiles;
  std::vector<std::vector<Pass>> passes;  ///< for each block
  /// Tiles: the weight from input lane i to output lane j is at (tile * N + j) * N + i, so that each column is a
  /// vector. Filter: a vector for each `tile`.
  std::vector<int8_t> weights;
  std::vector<ComputedTile> computed_tiles;
  bool wide_maximum = false;  ///< a maximum reads both digits of its sources

  std::vector<LaneParameters> parameters;  ///< for each lane of each block
  Combination combination = Combination::None;
  std::vector<Source> operands;  ///< as in Stage
  bool wide_operands = false;    ///< both digits are read, of those operands that have two
  std::vector<Line> table;       ///< kTableEntries of them, or none

  BufferId result = 0;
};

struct DigitNetwork {
  int lanes = 0;
  std::vector<DigitBuffer> buffers;
  std::vector<DigitStage> stages;
  std::vector<BoundPort> inputs;  ///< with their digits, scales and zero points
  std::vector<BoundPort> outputs;
};

std::string print_digits(const DigitNetwork& network);

}  // namespace systola::int8
