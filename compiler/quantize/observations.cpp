#include "compiler/quantize/observations.h"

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
    seen.stage_peaks.emplace_back(layer.steps.size() + 1, LaneValues(layer.outline.blocks * lanes));
  }
  const TiledObserver observer{.buffer = [&](BufferId buffer, const Table& values) { sums[buffer].add(values, grid); },
                               .stage =
                                   [&](int layer, int stage, const Table& values) {
                                     LaneValues& peaks = seen.stage_peaks[layer][stage];
                                     const LayerOutline& outline = network.layers[layer].outline;
                                     for_each_value({.blocks = outline.blocks, .pixels = outline.pixels}, lanes,
                                                    [&](size_t lane, size_t index) {
                                                      peaks[lane] = std::max(peaks[lane], std::abs(values[index]));
                                                    });
                                   },
                               .partial_sums =
                                   [&](int layer, const LaneValues& peaks) {
                                     seen.stage_peaks[layer][0] = larger(seen.stage_peaks[layer][0], peaks);
                                   }};
  for (const std::vector<Tensor>& sample : samples) evaluate_tiled(network, sample, observer);
  for (const BufferSums& buffer : sums) seen.buffers.push_back(buffer.result());
  return seen;
}

}  // namespace systola
