#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/ir/machine_network.h"
#include "compiler/schedule/memory/memory_plan.h"

namespace systola {

/// A product, and the output block that it adds to.
struct BlockProduct : Product {
  int block = 0;
};

/// Output blocks that share the accumulators, and their products in the order that they run.
struct BlockGroup {
  int first = 0;
  int count = 0;
  std::vector<BlockProduct> products;
};

/// Each input block serves the whole group before the next is needed. Within it the taps that reach the most pixels
/// come first, since one that reaches them all can set the accumulators where the others must add.
std::vector<BlockGroup> group_blocks(const MachineLayer& layer, int group_size);

/// The rows of a weight tile between its leading and trailing rows of zeros, which LoadWeights supplies for free.
struct StoredTile {
  Extent rows;
  int leading_zeros = 0;
};

/// Where a layer's constants lie in DRAM1. Vectors of zeros that a flag can supply have an empty extent.
struct LayerConstants {
  std::vector<StoredTile> tiles;
  std::vector<Extent> biases;               ///< by block
  std::vector<std::vector<Extent>> values;  ///< by action, then block: multipliers, register values, drain parameters
  std::vector<std::vector<Extent>> tables;  ///< the same, or one for all blocks, or none
};

/// Stores vectors and gives their addresses. Only a tile's rows are divisible, as several LoadWeights can load them.
using ConstantSink = std::function<Extent(std::span<const Scalar> vectors, bool divisible)>;

/// Hands each constant to `sink` once, in the order of first use.
LayerConstants store_constants(const MachineLayer& layer, const std::vector<BlockGroup>& groups, int lanes,
                               const ConstantSink& sink);

/// The vectors that store_constants stores, however the blocks are grouped.
int64_t count_constants(const MachineLayer& layer, int lanes);

}  // namespace systola
