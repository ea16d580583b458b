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
    return {peak_,
            {},
            per_lane(peak_.size(), [&](size_t j) { return sums_[j] / count; }),
            per_lane(peak_.size(), [&](size_t j) { return squares_[j] / count; }),
            count_,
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

/// Values that just fit in floats may not after rounding, or when they are summed in another order.
constexpr float kLoudMargin = 1.1F;

void raise_peaks(LaneValues& peaks, const Table& values, size_t lanes, float factor) {
  const size_t blocks = peaks.size() / lanes;
  const Buffer shape{.blocks = static_cast<int>(blocks), .pixels = static_cast<int>(values.size() / peaks.size())};
  for_each_value(shape, lanes, [&](size_t lane, size_t index) {
    peaks[lane] = std::max(peaks[lane], factor * std::abs(values[index]));
  });
}

class Observer {
 public:
  Observer(const TiledNetwork& network, const Architecture& arch)
      : network_(network), lanes_(network.lanes), grid_(arch.format()), sums_saturate_(!arch.is_extended()) {
    for (const TiledBuffer& buffer : network.buffers) {
      sums_.emplace_back(buffer, lanes_);
      loud_peaks_.emplace_back(buffer.blocks * lanes_);
    }
  }

  void add_constants() {
    for (size_t id = 0; id < sums_.size(); ++id) {
      if (network_.buffers[id].kind == BufferKind::Constant) sums_[id].add(network_.buffers[id].values, grid_);
    }
  }

  /// Biases and curves keep a network from answering twice the input with twice the values, so it runs on both.
  void add_sample(std::vector<Tensor> sample) {
    constexpr float kFar = std::numeric_limits<float>::max();
    while (layers_.size() < network_.layers.size()) {
      const TiledLayer& layer = network_.layers[layers_.size()];
      const size_t width = layer.outline.blocks * lanes_;
      layers_.push_back(
          {LaneValues(width, kFar), LaneValues(width, -kFar), std::vector(layer.steps.size() + 1, LaneValues(width))});
    }
    evaluate_tiled(network_, sample, observer(false));
    for (Tensor& input : sample) {
      input = {.shape = input.shape, .floats = per_lane(input.size(), [&](size_t i) {
                                       return kHeadroom * input.at(static_cast<int64_t>(i));
                                     })};
    }
    evaluate_tiled(network_, sample, observer(true));
  }

  Observations result(int64_t samples) {
    Observations seen{samples, {}, std::move(layers_)};
    for (size_t id = 0; id < sums_.size(); ++id) {
      BufferObservation& buffer = seen.buffers.emplace_back(sums_[id].result());
      buffer.loud_peak = larger(loud_peaks_[id], times(buffer.peak, kHeadroom));
    }
    return seen;
  }

 private:
  TiledObserver observer(bool is_loud) {
    const float factor = is_loud ? kLoudMargin : kHeadroom;
    TiledObserver result;
    result.buffer = [this, is_loud](BufferId buffer, const Table& values) {
      if (is_loud) {
        raise_peaks(loud_peaks_[buffer], values, lanes_, 1);
      } else {
        sums_[buffer].add(values, grid_);
      }
    };
    result.stage = [this, is_loud, factor](int layer, int stage, const Table& values) {
      raise_peaks(layers_[layer].loud_peaks[stage], values, lanes_, factor);
      if (stage == 0 && !is_loud) add_sums(layer, values);
    };
    if (!sums_saturate_) return result;
    result.partial_sums = [this, factor](int layer, const LaneValues& peaks) {
      raise_peaks(layers_[layer].loud_peaks[0], peaks, lanes_, factor);
    };
    return result;
  }

  void add_sums(int index, const Table& values) {
    LayerObservation& layer = layers_[index];
    const LayerOutline& outline = network_.layers[index].outline;
    for_each_value({.blocks = outline.blocks, .pixels = outline.pixels}, lanes_, [&](size_t lane, size_t at) {
      layer.lowest_sum[lane] = std::min(layer.lowest_sum[lane], values[at]);
      layer.highest_sum[lane] = std::max(layer.highest_sum[lane], values[at]);
    });
  }

  const TiledNetwork& network_;
  size_t lanes_;
  Grid grid_;
  bool sums_saturate_;
  std::vector<BufferSums> sums_;
  BufferLanes loud_peaks_;
  std::vector<LayerObservation> layers_;
};

}  // namespace

Observations observe(const TiledNetwork& network, const PortSamples& samples, const Architecture& arch) {
  Observer observer(network, arch);
  if (samples.empty()) observer.add_constants();
  for (const std::vector<Tensor>& sample : samples) observer.add_sample(sample);
  return observer.result(std::ssize(samples));
}

}  // namespace systola
