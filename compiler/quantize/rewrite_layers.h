#pragma once

// Rewrites of the tiled IR that keep its meaning. They only append buffers, so every BufferId stays valid.

#include "compiler/ir/tiled_network.h"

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

/// Puts a layer in front that copies an input to a new last buffer, which every other layer then reads in its place.
void prepend_copy_layer(TiledNetwork& network, BufferId input);

}  // namespace systola
