#pragma once

// Rewrites of the tiled IR that keep its meaning. They only append buffers, so every BufferId stays valid.

#include "compiler/ir/tiled_network.h"
#include "compiler/quantize/grid.h"

namespace systola {

/// Cuts layers until each is one that extended hardware runs whole:
///
///   a contraction, an Assign, or an Assign and a Multiply;
///   Adds, unless there was a Multiply;
///   steps that a DrainChain absorbs, and Stores;
///   at the end, optionally, Max steps, Clamps and one Store.
///
/// Min(v, x) becomes -Max(-v, -x), with the sign of x in the Combine's scale.
void split_for_drains(TiledNetwork& network);

/// The weights of one sum share a scale, so any that are beyond the type would round the ordinary ones beside them
/// away. They go to a layer of their own, in front:
///
///   y = 10000 * a + 0.1 * b   becomes   t = 10000 * a;  y = 0.1 * b + t
///
/// With samples there is no need, since they show that such an input is small, and its scale then evens the weights.
void split_off_large_weights(TiledNetwork& network, const Grid& grid);

/// Puts a layer in front that copies an input to a new last buffer, which every other layer then reads in its place.
void prepend_copy_layer(TiledNetwork& network, BufferId input);

}  // namespace systola
