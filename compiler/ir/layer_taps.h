#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/tiled_network.h"

namespace systola {

/// Calls `visit` with every Source of a layer's products and steps that has a tap.
template <typename Layer, typename Visit>
void for_each_source(Layer& layer, Visit visit) {
  for (auto& products : layer.contraction.products) {
    for (auto& product : products) visit(product.source);
  }
  for (auto& step : layer.steps) {
    if (auto* combine = std::get_if<step::Combine>(&step)) {
      for (auto& source : combine->sources) {
        if (source.tap >= 0) visit(source);
      }
    }
  }
}

/// Whether a tap keeps to a layer of `pixels` and to a buffer of `source_pixels`.
bool stays_within(const Tap& tap, int pixels, int source_pixels);
bool stays_within(const ComputedTile& tile, const Buffer& buffer, int lanes);

/// Adds to each pixel's count how often the tap reaches it.
void count_visits(const Tap& tap, std::vector<int>& visits);
bool reaches_all_once(const Tap& tap, int pixels);

/// Whether every block reads a single pixel, as the gate of a squeeze-and-excitation does.
bool is_broadcast(const std::vector<Source>& sources, const LayerOutline& outline);

/// The buffers that a layer's taps and computed tiles read, each once.
std::vector<BufferId> buffers_read(const TiledLayer& layer);

std::vector<BufferId> buffers_stored(const TiledLayer& layer);

/// The buffer that a step reads from end to end, every vector in its own place, if it does.
std::optional<BufferId> whole_source(const TiledNetwork& network, const TiledLayer& layer,
                                     const step::Combine& combine);

/// Moves the taps of `from` behind those of `to`, and renumbers the sources of `from` to match.
void move_taps(TiledLayer& from, TiledLayer& to);

/// The scheduler stages the input of every tap that a layer lists.
void remove_unused_taps(TiledLayer& layer);

/// Drops the structures that no tap names.
void remove_unused_structures(LayerOutline& outline);

/// Starts a layer's value from a buffer of its own size.
void assign_from(TiledLayer& layer, BufferId buffer);

}  // namespace systola
