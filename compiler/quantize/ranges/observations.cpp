#include "compiler/quantize/ranges/observations.h"

#include <limits>
#include <utility>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/ir/tables.h"
#include "compiler/quantize/relative_error.h"
#include "support/error.h"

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
      rounding_.add(value, grid.nearest(value));
    });
  }

  BufferObservation result() const {
    const auto count = static_cast<double>(std::max<int64_t>(count_, 1));
    return {peak_,
            {},
            per_lane(peak_.size(), [&](size_t j) { return sums_[j] / count; }),
            per_lane(peak_.size(), [&](size_t j) { return squares_[j] / count; }),
            count_,
            rounding_.value()};
  }

 private:
  const TiledBuffer* buffer_;
  size_t lanes_;
  LaneValues peak_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  int64_t count_ = 0;
  RelativeError rounding_;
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

template <typename Change>
std::vector<Tensor> changed(const std::vector<Tensor>& sample, Change change) {
  std::vector<Tensor> result;
  result.reserve(sample.size());
  for (const Tensor& input : sample) {
    const auto value = [&](size_t i) { return change(input.at(static_cast<int64_t>(i))); };
    result.push_back({.shape = input.shape, .floats = per_lane(input.size(), value)});
  }
  return result;
}

class Observer {
 public:
  Observer(const TiledNetwork& network, const Target& target)
      : network_(network),
        lanes_(network.lanes),
        grid_(target.types.activation),
        is_stock_(!target.has(Capability::WideSums)) {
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
  void add_sample(const std::vector<Tensor>& sample) {
    constexpr float kFar = std::numeric_limits<float>::max();
    while (layers_.size() < network_.layers.size()) {
      const TiledLayer& layer = network_.layers[layers_.size()];
      const size_t width = layer.outline.blocks * lanes_;
      layers_.push_back(
          {LaneValues(width, kFar), LaneValues(width, -kFar), std::vector(layer.steps.size() + 1, LaneValues(width))});
    }
    const std::vector<Tensor> outputs = evaluate_tiled(network_, sample, observer(false));
    if (is_stock_) add_rounded_run(sample, outputs);
    evaluate_tiled(network_, changed(sample, [](double value) { return kHeadroom * value; }), observer(true));
  }

  Observations result(int64_t samples) {
    Observations seen{samples, {}, std::move(layers_)};
    for (size_t id = 0; id < sums_.size(); ++id) {
      BufferObservation& buffer = seen.buffers.emplace_back(sums_[id].result());
      buffer.loud_peak = larger(loud_peaks_[id], times(buffer.peak, kHeadroom));
    }
    for (const BoundPort& input : network_.inputs) {
      double& loss = seen.buffers[input.buffer].rounding_loss;
      if (loss == 0) continue;
      for (const RelativeError& output : output_losses_) loss = std::max(loss, output.value());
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
    if (!is_stock_) return result;
    result.partial_sums = [this, factor](int layer, const LaneValues& peaks) {
      raise_peaks(layers_[layer].loud_peaks[0], peaks, lanes_, factor);
    };
    return result;
  }

  /// A network can magnify the rounding of its inputs many times.
  void add_rounded_run(const std::vector<Tensor>& sample, const std::vector<Tensor>& exact) {
    const auto round = [this](double value) { return std::floor(value / grid_.step() + 0.5) * grid_.step(); };
    const std::vector<Tensor> rounded = evaluate_tiled(network_, changed(sample, round));
    output_losses_.resize(exact.size());
    for (size_t k = 0; k < exact.size(); ++k) {
      for (int64_t i = 0; i < exact[k].size(); ++i) output_losses_[k].add(exact[k].at(i), rounded[k].at(i));
    }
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
  bool is_stock_;
  std::vector<BufferSums> sums_;
  BufferLanes loud_peaks_;
  std::vector<RelativeError> output_losses_;
  std::vector<LayerObservation> layers_;
};

}  // namespace

Observations observe(const TiledNetwork& network, const PortSamples& samples, const Target& target) {
  Observer observer(network, target);
  if (samples.empty()) observer.add_constants();
  for (const std::vector<Tensor>& sample : samples) observer.add_sample(sample);
  return observer.result(std::ssize(samples));
}

}  // namespace systola
