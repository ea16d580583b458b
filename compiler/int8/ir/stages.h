#pragma once

// The stage IR: the tiled IR cut to the shape of the 8-bit core, and still in real numbers.
//
// A stage is one trip through the core. The array or the window engine makes a sum for each lane of each pixel, and the
// drain turns that into the stage's result.

#include <optional>
#include <string>
#include <vector>

#include "arch/int8/instruction.h"
#include "compiler/ir/tiled_network.h"

namespace systola::int8 {

/// How a stage makes its sums.
enum class Work : uint8_t {
  Tiles,          ///< on the array: each product is a source times N x N weights
  ComputedTiles,  ///< the same, with weights that are vectors of a buffer
  Filter,         ///< on the window engine: each product is a source times N weights, lane by lane
  Maximum,        ///< the largest of the sources, lane by lane; every pixel has at least one, and `tile` is unused
  LaneMaximum,    ///< the largest of all their lanes that hold channels, in every lane
};

constexpr Unit unit_for(Work work) {
  return work == Work::Tiles || work == Work::ComputedTiles ? Unit::Array : Unit::Window;
}

using systola::ComputedTile;

/// y = outer * function(inner * v) + offset.
struct StageCurve {
  op::Unary function;
  float inner = 1;
  float outer = 1;
  float offset = 0;
};

struct Stage {
  LayerOutline outline;
  Work work = Work::Tiles;
  std::vector<std::vector<Product>> products;  ///< for each block; a block without any sums to zero
  /// Tiles: as in Contraction. Filter: N numbers for each `tile`. Otherwise empty.
  std::vector<float> weights;
  std::vector<ComputedTile> computed_tiles;

  /// v = gain * sum + bias, with Add v = gain * sum + bias + x, and with Multiply v = gain * sum * x + bias.
  LaneValues gain;
  LaneValues bias;
  Combination combination = Combination::None;
  /// The x of each block, whose tap reaches every pixel exactly once. With Add, a block may have none.
  std::vector<Source> operands;

  /// With a curve, y is that of v. Without one, y = (v < 0 ? negative : positive) * v + intercept.
  std::optional<StageCurve> curve;
  LaneValues positive;
  LaneValues negative;
  LaneValues intercept;
  /// The result is y within these bounds, which may be infinite.
  LaneValues low;
  LaneValues high;

  BufferId result = 0;
};

/// Every LaneValues has a number for each lane of each block. Each buffer that is no input or constant is the result of
/// one stage, which comes before those that read it. The lanes past a buffer's last channel are exactly zero, and must
/// stay so, since a computed tile weighs them.
struct StageNetwork {
  int lanes = 0;
  std::vector<TiledBuffer> buffers;
  std::vector<Stage> stages;
  std::vector<BoundPort> inputs;
  std::vector<BoundPort> outputs;
};

std::string print_stages(const StageNetwork& network);

/// Throws an InternalError that shows the first stage to break a rule above.
void verify_stages(const StageNetwork& network);

}  // namespace systola::int8
