#pragma once

// Arithmetic on one number for each lane.

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/ir/tiled_network.h"

namespace systola {

/// `value(lane)` for each of `count` lanes.
template <typename Value>
LaneValues per_lane(size_t count, Value value) {
  LaneValues values(count);
  for (size_t lane = 0; lane < count; ++lane) values[lane] = static_cast<float>(value(lane));
  return values;
}

template <typename Test>
bool all_lanes(size_t count, Test test) {
  for (size_t lane = 0; lane < count; ++lane) {
    if (!test(lane)) return false;
  }
  return true;
}

/// Among the lanes that mean something.
inline float largest_of(const LaneValues& values, size_t channels) {
  return *std::max_element(values.begin(), values.begin() + static_cast<int64_t>(channels));
}

inline LaneValues larger(const LaneValues& a, const LaneValues& b) {
  return per_lane(a.size(), [&](size_t j) { return std::max(a[j], b[j]); });
}

inline LaneValues times(const LaneValues& a, const LaneValues& b) {
  return per_lane(a.size(), [&](size_t j) { return a[j] * b[j]; });
}

inline LaneValues times(const LaneValues& a, double factor) {
  return per_lane(a.size(), [&](size_t j) { return a[j] * factor; });
}

inline LaneValues over(const LaneValues& a, const LaneValues& b) {
  return per_lane(a.size(), [&](size_t j) { return a[j] / b[j]; });
}

inline LaneValues magnitudes(const LaneValues& a) {
  return per_lane(a.size(), [&](size_t j) { return std::abs(a[j]); });
}

/// One LaneValues for each buffer of a network.
using BufferLanes = std::vector<LaneValues>;

/// For each lane of a layer, what `by_buffer` holds for the lane that a Combine reads, times the Combine's scale. A
/// block without a source gets 0.
inline LaneValues operand_lanes(const step::Combine& combine, const LayerOutline& outline, int lanes,
                                const BufferLanes& by_buffer) {
  return per_lane(combine.sources.size() * lanes, [&](size_t lane) {
    const Source& source = combine.sources[lane / lanes];
    if (source.tap < 0) return 0.0F;
    const float value = by_buffer[outline.taps[source.tap].source][size_t{1} * source.block * lanes + lane % lanes];
    return combine.scale.empty() ? value : value * combine.scale[lane];
  });
}

/// The step as a Combine of one kind, or null.
inline const step::Combine* as_combine(const Step& step, step::Combiner combiner) {
  const auto* combine = std::get_if<step::Combine>(&step);
  return combine != nullptr && combine->combiner == combiner ? combine : nullptr;
}

/// The lanes of a layer that mean something. A later Store may keep fewer of them than an earlier one.
inline int channels_of(const TiledLayer& layer, const TiledNetwork& network) {
  int channels = 0;
  for (const Step& step : layer.steps) {
    const auto* store = std::get_if<step::Store>(&step);
    if (store != nullptr) channels = std::max(channels, network.buffers[store->buffer].channels);
  }
  return channels;
}

}  // namespace systola
