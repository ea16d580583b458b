#include "compiler/quantize/observations.h"

#include <limits>
#include <utility>

#include "arch/error.h"
#include "compiler/quantize/evaluate_tiled.h"
#include "compiler/quantize/tables.h"

namespace systola {
namespace {

class BufferSums {
 public:
  BufferSums(const TiledBuffer& buffer, size_t lanes)
      : buffer_(&buffer), lanes_(lanes), peak_(buffer.blocks * lanes), sums_(peak_.size()), squares_(peak_.size()) {}

  void add(const Table& table, const Grid& grid) {
    count_ += buffer_->pixels;
    for_each_value(*buffer_, lanes_, [&](size_t lane, size_t index) {
      const double value = table[index];
      peak_[lane] = std::max(peak_[lane], static_cast<float>(std::abs(value)));
      sums_[lane] += value;
      squares_[lane] += value * value;
    });
    if (!all_lanes(squares_.size(), [&](size_t j) { return std::isfinite(squares_[j]); })) {
      refuse(
          "tensor \"{}\" holds an infinity or a NaN, so no scale suits it; check the model's constants and any "
          "calibration samples",
          buffer_->name);
    }
    if (buffer_->kind == BufferKind::Temporary) return;
    for_each_value(*buffer_, lanes_, [&](size_t lane, size_t index) {
      const double value = table[index];
      if (std::cmp_greater_equal(lane, buffer_->channels)) return;
      rounding_errors_ += std::pow(value - grid.nearest(value), 2);
      channel_squares_ += value * value;
    });
  }

  BufferObservation result() const {
    const auto count = static_cast<double>(std::max<int64_t>(count_, 1));
    return {peak_, per_lane(peak_.size(), [&](size_t j) { return sums_[j] / count; }),
            per_lane(peak_.size(), [&](size_t j) { return squares_[j] / count; }), count_,
            channel_squares_ > 0 ? std::sqrt(rounding_errors_ / channel_squares_) : 0};
  }

 private:
  const TiledBuffer* buffer_;
  size_t lanes_;
  LaneValues peak_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  int64_t count_ = 0;
  double rounding_errors_ = 0;
  double channel_squares_ = 0;
};

}  // namespace

Observations observe(const TiledNetwork& network, const PortSamples& samples, const Grid& grid) {
  const auto lanes = static_cast<size_t>(network.lanes);
  Observations seen{.samples = std::ssize(samples)};
  std::vector<BufferSums> sums;
  for (const TiledBuffer& buffer : network.buffers) {
    sums.emplace_back(buffer, lanes);
    if (buffer.kind == BufferKind::Constant && samples.empty()) sums.back().add(buffer.values, grid);
  }
  for (const TiledLayer& layer : network.layers) {
    const size_t width = layer.outline.blocks * lanes;
    const auto stages = [&](float value) { return std::vector(layer.steps.size() + 1, LaneValues(width, value)); };
    constexpr float kFar = std::numeric_limits<float>::max();
    if (!samples.empty()) seen.layers.push_back({stages(kFar), stages(-kFar), LaneValues(width)});
  }
  const auto see_stage = [&](int layer, int stage, const Table& values) {
    LaneValues& low = seen.layers[layer].lows[stage];
    LaneValues& high = seen.layers[layer].highs[stage];
    const LayerOutline& outline = network.layers[layer].outline;
    for_each_value({.blocks = outline.blocks, .pixels = outline.pixels}, lanes, [&](size_t lane, size_t index) {
      low[lane] = std::min(low[lane], values[index]);
      high[lane] = std::max(high[lane], values[index]);
    });
  };
  const auto see_partial_sums = [&](int layer, const LaneValues& peaks) {
    seen.layers[layer].partial_peak = larger(seen.layers[layer].partial_peak, peaks);
  };
  const TiledObserver observer{[&](BufferId buffer, const Table& values) { sums[buffer].add(values, grid); }, see_stage,
                               see_partial_sums};
  for (const std::vector<Tensor>& sample : samples) evaluate_tiled(network, sample, observer);
  for (const BufferSums& buffer : sums) seen.buffers.push_back(buffer.result());
  return seen;
}

}  // namespace systola
