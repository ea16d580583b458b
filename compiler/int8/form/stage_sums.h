#pragma once

// How a stage makes its sums. Until take_outline, its sources name the taps of the layer that it comes from.

#include <vector>

#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

/// Moves a layer's products into a stage. If no tile of theirs moves anything between lanes, that is a filter.
Stage take_sums(TiledLayer& layer, int lanes);

/// Where a layer sums a depthwise convolution or a pooling with other products, moves the former into a filter.
/// Otherwise the stage has no products.
Stage split_off_lanewise(TiledLayer& layer, int lanes);

/// Adds a product for each block that has a source. Empty `weights` are ones.
void add_filter_products(Stage& stage, const std::vector<Source>& sources, const LaneValues& weights, int lanes);

void add_maximum_sources(Stage& stage, const std::vector<Source>& sources);

/// Gives a stage its layer's name and size, and those of its taps and structures that it reads.
void take_outline(Stage& stage, const LayerOutline& layer);

}  // namespace systola::int8
