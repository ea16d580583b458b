#include "compiler/quantize/ranges/observations.h"

#include <bit>
#include <limits>
#include <utility>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/ir/tables.h"
#include "compiler/quantize/relative_error.h"
#include "support/error.h"

namespace systola {
namespace {

constexpr float kFar = std::numeric_limits<float>::max();

/// The largest power of two that divides a value.
float grain_of(float value) {
  if (value == 0) return kFar;
  constexpr int kDigits = std::numeric_limits<float>::digits;
  int exponent = 0;
  const auto digits = static_cast<uint32_t>(std::ldexp(std::frexp(std::abs(value), &exponent), kDigits));
  return std::ldexp(1.0F, exponent - kDigits + std::countr_zero(digits));
}

class BufferSums {
 public:
  BufferSums(const TiledBuffer& buffer, size_t lanes)
      : buffer_(&buffer),
        lanes_(lanes),
        peak_(buffer.blocks * lanes),
        sums_(peak_.size()),
        squares_(peak_.size()),
        grain_(peak_.size(), kFar) {}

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
      if (buffer_->kind == BufferKind::Input) grain_[lane] = std::min(grain_[lane], grain_of(table[index]));
    });
  }

  BufferObservation result() const {
    const auto count = static_cast<double>(std::max<int64_t>(count_, 1));
    return {peak_,
            per_lane(peak_.size(), [&](size_t j) { return sums_[j] / count; }),
            per_lane(peak_.size(), [&](size_t j) { return squares_[j] / count; }),
            count_,
            rounding_.value(),
            grain_};
  }

 private:
  const TiledBuffer* buffer_;
  size_t lanes_;
  LaneValues peak_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  LaneValues grain_;
  int64_t count_ = 0;
  RelativeError rounding_;
};

/// Values that just fit in floats may not after rounding, or when they are summed in another order.
constexpr float kLoudMargin = 1.1F;
/// Doubling both of its factors makes a product twice as large as the headroom allows for. One that goes beyond this is
/// a higher power, and there is no telling where the next will go.
constexpr float kMostProductGrowth = 3;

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
    const auto value = [&](size_t i) { return change(result.size(), input.at(static_cast<int64_t>(i))); };
    result.push_back({.shape = input.shape, .floats = per_lane(input.size(), value)});
  }
  return result;
}

class Observer {
 public:
  Observer(const TiledNetwork& network, std::vector<Bounds> bounds, const Target& target)
      : network_(network),
        bounds_(std::move(bounds)),
        lanes_(network.lanes),
        grid_(target.types.activation),
        is_stock_(!target.has(Capability::WideSums)) {
    bounds_.resize(network.inputs.size());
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
    while (layers_.size() < network_.layers.size()) {
      const TiledLayer& layer = network_.layers[layers_.size()];
      const size_t width = layer.outline.blocks * lanes_;
      layers_.push_back(
          {LaneValues(width, kFar), LaneValues(width, -kFar), std::vector(layer.steps.size() + 1, LaneValues(width))});
      loud_stages_.push_back(layers_.back().loud_peaks);
    }
    const std::vector<Tensor> outputs = evaluate_tiled(network_, sample, observer(false));
    if (is_stock_) add_rounded_run(sample, outputs);
    const auto louder = [this](size_t port, double value) {
      return std::clamp(kHeadroom * value, bounds_[port].low, bounds_[port].high);
    };
    evaluate_tiled(network_, changed(sample, louder), observer(true));
  }

  Observations result(int64_t samples) {
    const bool covers_loud_runs = !loud_runs_run_away();
    Observations seen{.samples = samples, .layers = std::move(layers_)};
    for (size_t id = 0; id < sums_.size(); ++id) {
      const LaneValues peak = times(seen.buffers.emplace_back(sums_[id].result()).peak, kHeadroom);
      seen.loud_peaks.push_back(covers_loud_runs ? larger(peak, loud_peaks_[id]) : peak);
    }
    for (size_t layer = 0; covers_loud_runs && layer < seen.layers.size(); ++layer) {
      std::vector<LaneValues>& peaks = seen.layers[layer].loud_peaks;
      std::ranges::transform(peaks, loud_stages_[layer], peaks.begin(), larger);
    }
    for (size_t port = 0; port < bounds_.size(); ++port) complete_input(port, seen);
    return seen;
  }

 private:
  std::vector<LaneValues>& stage_peaks(int layer, bool is_loud) {
    return is_loud ? loud_stages_[layer] : layers_[layer].loud_peaks;
  }

  /// How many times its peak with the headroom a stage may reach on louder inputs. Where a constant cancels most of a
  /// value, room for twice that value is worth a third of the bits and no more.
  double most_growth(const TiledLayer& layer, size_t stage) const {
    const double affordable = std::exp2((grid_.format().bits - 2) / 3.0);
    if (stage == 0) return all_equal(layer.contraction.bias, 0) ? kFar : affordable;
    const Step& step = layer.steps[stage - 1];
    if (as_combine(step, step::Combiner::Multiply) != nullptr) return kMostProductGrowth;
    const bool adds = std::holds_alternative<step::Affine>(step) || as_combine(step, step::Combiner::Add) != nullptr;
    return adds ? affordable : kFar;
  }

  /// Some networks are stable only on inputs like the samples, as an iterated polynomial is.
  bool loud_runs_run_away() const {
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      for (size_t stage = 0; stage < loud_stages_[layer].size(); ++stage) {
        const double usual = std::ranges::max(layers_[layer].loud_peaks[stage]);
        const double loud = std::ranges::max(loud_stages_[layer][stage]);
        if (usual > 0 && loud > usual * most_growth(network_.layers[layer], stage)) return true;
      }
    }
    return false;
  }

  void complete_input(size_t port, Observations& seen) const {
    const BufferId id = network_.inputs[port].buffer;
    BufferObservation& input = seen.buffers[id];
    // The type goes one step further below zero than above it.
    const double below = -bounds_[port].low * grid_.largest() / (grid_.largest() + grid_.step());
    input.bound = static_cast<float>(std::max(below, bounds_[port].high));
    input.reaches_bound = bounds_[port].is_tight;
    for (float& peak : seen.loud_peaks[id]) peak = std::min(peak, input.bound);
    if (input.rounding_loss == 0) return;
    for (const RelativeError& output : output_losses_)
      input.rounding_loss = std::max(input.rounding_loss, output.value());
  }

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
      raise_peaks(stage_peaks(layer, is_loud)[stage], values, lanes_, factor);
      if (stage == 0 && !is_loud) add_sums(layer, values);
    };
    if (!is_stock_) return result;
    result.partial_sums = [this, is_loud, factor](int layer, const LaneValues& peaks) {
      raise_peaks(stage_peaks(layer, is_loud)[0], peaks, lanes_, factor);
    };
    return result;
  }

  /// A network can magnify the rounding of its inputs many times.
  void add_rounded_run(const std::vector<Tensor>& sample, const std::vector<Tensor>& exact) {
    const auto round = [this](size_t, double value) { return std::floor(value / grid_.step() + 0.5) * grid_.step(); };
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
  std::vector<Bounds> bounds_;
  size_t lanes_;
  Grid grid_;
  bool is_stock_;
  std::vector<BufferSums> sums_;
  // What the louder inputs reached.
  BufferLanes loud_peaks_;
  std::vector<std::vector<LaneValues>> loud_stages_;
  std::vector<RelativeError> output_losses_;
  std::vector<LayerObservation> layers_;
};

}  // namespace

Observations observe(const TiledNetwork& network, const SampleStream& samples, const std::vector<Bounds>& input_bounds,
                     const Target& target) {
  Observer observer(network, input_bounds, target);
  if (samples.empty()) observer.add_constants();
  for (const std::vector<Tensor>& sample : samples) observer.add_sample(sample);
  return observer.result(std::ssize(samples));
}

}  // namespace systola
