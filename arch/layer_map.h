#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/metadata.h"

namespace systola {

/// Finds the layer that an instruction belongs to.
class LayerMap {
 public:
  static constexpr int kNoLayer = -1;

  LayerMap() = default;
  explicit LayerMap(const std::optional<Metadata>& metadata) {
    if (!metadata) return;
    for (const LayerInfo& layer : metadata->layers) names_.push_back(layer.name);
    int64_t end = 0;
    for (const LayerRange& range : metadata->ranges) {
      ends_.push_back(end += range.count);
      layers_.push_back(range.layer >= 0 && range.layer < layer_count() ? range.layer : kNoLayer);
    }
  }

  int layer_count() const { return static_cast<int>(names_.size()); }

  /// kNoLayer without metadata, and for an index outside the program.
  int layer_of(int64_t index) const {
    const auto range = std::upper_bound(ends_.begin(), ends_.end(), index);
    return index < 0 || range == ends_.end() ? kNoLayer : layers_[range - ends_.begin()];
  }

  /// Empty for kNoLayer.
  std::string name(int layer) const { return layer == kNoLayer ? "" : names_[layer]; }

 private:
  std::vector<std::string> names_;
  std::vector<int64_t> ends_;
  std::vector<int> layers_;
};

}  // namespace systola
