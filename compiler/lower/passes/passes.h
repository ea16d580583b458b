#pragma once

// The passes over the tiled IR. Each keeps what the network computes, and the structures of its layers true.

#include <string_view>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/tiled_network.h"

namespace systola {

/// Appends a layer that has only steps to the layer that stores its input, after that Store.
///   a: contract, store x;  b: assign x, clamp, store y   becomes   a: contract, store x, clamp, store y
void fuse_steps(TiledNetwork& network);

/// Joins neighbouring steps, and folds those that follow a contraction into it: an Affine into its tiles and bias, and
/// the Add of another contraction that nothing else reads into its products. Expects no unused Stores or taps.
///   a: contract p, store x;  b: contract q, add x, affine, store y   becomes   b: contract p and q, store y
void fold_steps(TiledNetwork& network);

/// Starts a new layer with a diagonal contraction in place of each Affine. Tensil's hardware spends eight cycles a
/// vector on that step, and one on a MatMul.
void multiply_on_array(TiledNetwork& network);

/// Drops the Stores, steps, layers, taps, structures, tiles and buffers that no output depends on, and tiles of zeros.
void remove_unused(TiledNetwork& network);

/// Orders the layers so that few vectors are alive at once.
void order_layers(TiledNetwork& network);

/// Moves each layer whose result serves only as computed tiles up to just after its inputs are made. The layers that
/// stream one head of attention then follow each other, and can run in stripes.
void make_tiles_early(TiledNetwork& network);

struct TiledPass {
  std::string_view name;
  void (*run)(TiledNetwork& network);
};

/// The passes that `lower` runs for a target, in order.
std::vector<TiledPass> tiled_passes(const Target& target);

}  // namespace systola
