#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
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

  bool operator==(const StoredTile&) const = default;
};

/// Where a layer's constants lie in DRAM1. Vectors of zeros that a flag can supply have an empty extent.
struct LayerConstants {
  std::vector<StoredTile> tiles;
  std::vector<Extent> biases;               ///< by block
  std::vector<std::vector<Extent>> values;  ///< by action, then block: multipliers, register values, drain parameters
  std::vector<std::vector<Extent>> tables;  ///< the same, or one for all blocks, or none
};

enum class ConstantKind : uint8_t {
  Divisible,  ///< a constant buffer, or a tile's rows, which several LoadWeights can load
  Bias,
  Parameters,  ///< for the vector unit
};

/// Stores vectors and gives their addresses.
using ConstantSink = std::function<Extent(std::span<const Scalar> vectors, ConstantKind kind)>;

/// One value for all equal constants of a kind. It keeps no copy of them, so they must outlive it.
template <typename Value>
class ByContents {
 public:
  template <typename Make>
  Value find_or_make(std::span<const Scalar> vectors, ConstantKind kind, Make make) {
    const std::string_view bytes(reinterpret_cast<const char*>(vectors.data()), vectors.size_bytes());
    const auto [entry, is_new] = by_kind_.at(static_cast<size_t>(kind)).try_emplace(bytes);
    if (is_new) entry->second = make();
    return entry->second;
  }

 private:
  std::array<std::unordered_map<std::string_view, Value>, 3> by_kind_;
};

/// Hands each constant to `sink` once, in the order of first use.
LayerConstants store_constants(const MachineLayer& layer, const std::vector<BlockGroup>& groups, int lanes,
                               const ConstantSink& sink);

}  // namespace systola
