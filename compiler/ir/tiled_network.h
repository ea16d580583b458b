#pragma once

// The tiled IR in real numbers. It knows the array's size and nothing else of the machine.

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "arch/metadata.h"
#include "compiler/ir/contraction.h"
#include "graph/operations.h"

namespace systola {

/// One number for each lane of each block.
using LaneValues = std::vector<float>;

inline bool all_equal(const LaneValues& values, float value) {
  return std::ranges::all_of(values, [&](float other) { return other == value; });
}

/// Each step changes, or stores, the running value v of every lane, block and pixel.
namespace step {

/// v = v * scale + offset.
struct Affine {
  LaneValues scale;
  LaneValues offset;
};

/// v = min(max(v, low), high); bounds may be infinite.
struct Clamp {
  LaneValues low;
  LaneValues high;
};

/// v = v < 0 ? v * slope : v.
struct Slope {
  LaneValues slope;
};

/// v = function(v), for a function that is_curve, or with WideTables for any that has no jumps.
struct Curve {
  op::Unary function;
};

enum class Combiner : uint8_t { Assign, Add, Multiply, Min, Max };

/// v = combiner(v, x * scale), where x is the same lane of the block's source. For Add a block may have no source, and
/// a tap may reach a pixel any number of times; otherwise every block has one that reaches every pixel exactly once.
struct Combine {
  Combiner combiner = Combiner::Assign;
  std::vector<Source> sources;  ///< for each block
  LaneValues scale;             ///< only for Assign and Add; empty for 1
};

/// Fills a buffer of the layer's own size with v. Later steps may go on and store another.
struct Store {
  BufferId buffer = 0;
};

}  // namespace step

using Step = std::variant<step::Affine, step::Clamp, step::Slope, step::Curve, step::Combine, step::Store>;

/// Column j is the vector at pixel first_pixel + j, so output lane j is the dot product of the input with that vector,
/// over all N lanes. The other columns are zero.
struct ComputedTile {
  BufferId buffer = 0;
  int block = 0;
  int first_pixel = 0;
  int columns = 0;

  bool operator==(const ComputedTile&) const = default;
};

struct TiledLayer {
  LayerOutline outline;
  Contraction<float> contraction;
  std::vector<Step> steps;  ///< the last is a Store; without a contraction the first is an Assign

  // Only a target with ComputedWeights gets these two. With either, the contraction has no `tiles`.
  /// What the products' tiles stand for. Lanes past the last channel count as zero, on both sides.
  std::vector<ComputedTile> computed_tiles;
  /// In place of a sum, every lane gets the largest channel of all the products' sources.
  bool takes_lane_maximum = false;

  bool has_constant_tiles() const { return !contraction.empty() && computed_tiles.empty() && !takes_lane_maximum; }
};

struct TiledBuffer : Buffer {
  /// The first `channels` lanes, counted across blocks, mean something. The rest hold finite values that nothing reads
  /// with a weight other than zero.
  int channels = 0;
  /// For a constant: lane j of pixel p of block b is at (b * pixels + p) * N + j.
  std::vector<float> values;
};

struct BoundPort {
  Port port;  ///< the scheduler chooses its base
  BufferId buffer = 0;
};

struct TiledNetwork {
  int lanes = 0;
  std::vector<TiledBuffer> buffers;
  std::vector<TiledLayer> layers;  ///< in the order that they run
  std::vector<BoundPort> inputs;
  std::vector<BoundPort> outputs;  ///< each has a buffer of its own
};

std::string print_layer(const TiledLayer& layer, int lanes);
std::string print_tiled(const TiledNetwork& network);

/// Throws an InternalError that shows the first layer to break a rule above.
void verify_tiled(const TiledNetwork& network);

}  // namespace systola
