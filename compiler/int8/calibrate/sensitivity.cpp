#include "compiler/int8/calibrate/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/ir/tables.h"
#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// A value that is clamped in these samples is not clamped in all, so some of its gradient goes on.
constexpr float kLeak = 0.05F;

bool needs_sums(const Stage& stage) {
  return stage.curve || stage.combination == Combination::Multiply || stage.positive != stage.negative ||
         stage.work == Work::Maximum || stage.work == Work::LaneMaximum;
}

float curve_slope(const StageCurve& curve, float v, float y) {
  if (curve.function.function == op::UnaryFunction::Exp) return (y - curve.offset) * curve.inner;
  const float step = std::copysign(std::max(std::abs(v) / 256, 1e-6F / std::abs(curve.inner)), v);
  const float slope = (follow_curve(curve, v + step) - follow_curve(curve, v)) / step;
  return std::abs(slope) < kEnormous ? slope : 0;
}

SYSTOLA_WIDEST_VECTORS void add_squares(const float* gradients, const float* values, int64_t pixels, int lanes,
                                        double* __restrict all, double* __restrict rounded) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel, gradients += lanes, values += lanes) {
    for (int j = 0; j < lanes; ++j) {
      const double square = double{gradients[j]} * gradients[j];
      all[j] += square;
      rounded[j] += values[j] != 0 ? square : 0;
    }
  }
}

}  // namespace

/// Carries the gradient of one stage's result back to the buffers that it reads.
class Prober::BackwardStage {
 public:
  BackwardStage(Prober& prober, int index)
      : prober_(prober),
        network_(prober.network_),
        index_(index),
        stage_(network_.stages[index]),
        lanes_(network_.lanes),
        tables_(prober.evaluator_.tables()),
        sums_(prober.sums_[index]),
        own_(std::exchange(prober.gradients_[stage_.result], {})),
        rates_weights_(prober.rates_weights_ && !stage_.weights.empty()) {}

  void run() {
    for (const BufferId buffer : stage_inputs(stage_)) prober_.gradients_[buffer].resize(tables_[buffer].size());
    for (int block = 0; block < stage_.outline.blocks; ++block) {
      pass_drain(block);
      if (unit_for(stage_.work) == Unit::Window) pass_window(block);
    }
    for (int panel = 0; panel < std::ssize(prober_.evaluator_.panels(index_)); ++panel) pass_panel(panel);
  }

 private:
  /// Calls `visit(the source's values, their gradients, where the stage's vector begins)` for every pair of pixels.
  template <typename Visit>
  void for_each_pair(const Source& source, int block, Visit visit) {
    const Tap& tap = stage_.outline.taps[source.tap];
    const int64_t from = vector_at(network_, tap.source, source.block, 0);
    const int64_t to = vector_at(network_, stage_.result, block, 0);
    const float* values = &tables_[tap.source][from];
    float* gradients = &prober_.gradients_[tap.source][from];
    for_each_pixel_pair(
        tap, [&](int64_t in, int64_t out) { visit(values + in * lanes_, gradients + in * lanes_, to + out * lanes_); });
  }

  /// `x` and `x_gradient` are null without an operand.
  void pass_vector(int64_t lane, const float* x, float* x_gradient, int64_t at) {
    const bool multiplies = stage_.combination == Combination::Multiply;
    const float* y = &tables_[stage_.result][at];
    for (int j = 0; j < lanes_; ++j, ++lane) {
      const float gain = stage_.gain[lane];
      float slope = stage_.positive[lane];
      float sum = 0;
      if (!sums_.empty()) {
        sum = gain * sums_[at + j];
        const float v = (x == nullptr ? sum : multiplies ? sum * x[j] : sum + x[j]) + stage_.bias[lane];
        slope = stage_.curve ? curve_slope(*stage_.curve, v, y[j]) : v < 0 ? stage_.negative[lane] : slope;
      }
      const bool is_free = (y[j] > stage_.low[lane]) & (y[j] < stage_.high[lane]);
      const float leak = stage_.low[lane] < stage_.high[lane] ? kLeak : 0;
      const float gradient = std::clamp(own_[at + j] * slope * (is_free ? 1 : leak), -kEnormous, kEnormous);
      if (x != nullptr) x_gradient[j] += multiplies ? gradient * sum : gradient;
      own_[at + j] = gradient * (multiplies ? gain * x[j] : gain);
    }
  }

  /// Turns the gradients of a block's results into those of its sums.
  void pass_drain(int block) {
    const int64_t lane = block * lanes_;
    if (stage_.combination != Combination::None && stage_.operands[block].tap >= 0) {
      for_each_pair(stage_.operands[block], block,
                    [&](const float* x, float* gradient, int64_t at) { pass_vector(lane, x, gradient, at); });
      return;
    }
    for (int pixel = 0; pixel < stage_.outline.pixels; ++pixel) {
      pass_vector(lane, nullptr, nullptr, vector_at(network_, stage_.result, block, pixel));
    }
  }

  /// What the bias takes over of the source's lanes, when their weights are rounded.
  std::vector<float> corrected_means(BufferId buffer, int block) const {
    std::vector<float> means(lanes_);
    for (int i = 0; i < lanes_ && stage_.combination != Combination::Multiply; ++i) {
      means[i] = static_cast<float>(trusted_mean(prober_.seen_.buffers[buffer][block * lanes_ + i]));
    }
    return means;
  }

  void pass_filter(int block, size_t index) {
    const auto& [source, tile] = stage_.products[block][index];
    const float* weights = &stage_.weights[tile * lanes_];
    const std::vector<float> means = corrected_means(stage_.outline.taps[source.tap].source, source.block);
    std::vector<float> totals(lanes_);
    for_each_pair(source, block, [&](const float* x, float* gradient, int64_t at) {
      const float* own = &own_[at];
      for (int j = 0; j < lanes_; ++j) gradient[j] += own[j] * weights[j];
      if (!rates_weights_) return;
      for (int j = 0; j < lanes_; ++j) totals[j] += own[j] * (x[j] - means[j]);
    });
    for (int j = 0; j < lanes_ && rates_weights_; ++j) {
      if (weights[j] != 0) prober_.found_.weights[index_].inputs[block][index * lanes_ + j] += totals[j] * totals[j];
    }
  }

  /// The gradient of a maximum goes to the first value that equals it.
  void pass_window(int block) {
    for (size_t index = 0; index < stage_.products[block].size(); ++index) {
      if (stage_.work == Work::Filter) {
        pass_filter(block, index);
        continue;
      }
      for_each_pair(stage_.products[block][index].source, block, [&](const float* x, float* gradient, int64_t at) {
        for (int j = 0; j < lanes_; ++j) {
          if (x[j] != sums_[at + j]) continue;
          if (stage_.work == Work::Maximum) gradient[j] += std::exchange(own_[at + j], 0);
          for (int other = 0; other < lanes_ && stage_.work == Work::LaneMaximum; ++other) {
            gradient[j] += std::exchange(own_[at + other], 0);
          }
        }
      });
    }
  }

  void pass_panel(int index) {
    const Panel& panel = prober_.evaluator_.panels(index_)[index];
    if (panel.depth == 0) return;
    std::vector<float> computed;
    const MatrixView weights = prober_.evaluator_.weights(index_, index, computed);
    const bool needs_weights = rates_weights_ || stage_.work == Work::ComputedTiles;
    std::vector<float> weight_gradients(needs_weights ? int64_t{weights.rows} * weights.columns : 0);
    std::vector<float> means;
    for (const Strip& strip : panel.strips) {
      const std::vector<float> own = corrected_means(strip.buffer, strip.block);
      means.insert(means.end(), own.begin(), own.begin() + strip.width);
    }
    std::vector<float> outputs;
    std::vector<float> rows;
    const auto pixels = static_cast<int>(panel.pixels.size());
    for (int first = 0; first < pixels; first += panel.rows_at_a_time()) {
      const int count = std::min(panel.rows_at_a_time(), pixels - first);
      outputs.clear();
      for (int row = first; row < first + count; ++row) {
        for (const int block : panel.blocks) {
          const float* own = &own_[vector_at(network_, stage_.result, block, panel.pixels[row])];
          outputs.insert(outputs.end(), own, own + lanes_);
        }
      }
      const MatrixView gradients{outputs.data(), count, weights.columns};
      rows.resize(int64_t{count} * panel.depth);
      multiply(gradients, weights.transposed(), rows.data());
      scatter_rows(network_, panel, rows, first, count, prober_.gradients_);
      if (!needs_weights) continue;
      gather_rows(network_, panel, tables_, first, count, rows);
      for (int64_t row = 0; row < count && rates_weights_; ++row) {
        for (int k = 0; k < panel.depth; ++k) rows[row * panel.depth + k] -= means[k];
      }
      multiply(MatrixView{rows.data(), count, panel.depth}.transposed(), gradients, weight_gradients.data(), 1);
    }
    for (size_t strip = 0; strip < panel.strips.size() && needs_weights; ++strip) {
      for (size_t block = 0; block < panel.blocks.size(); ++block) {
        const int64_t corner = int64_t{panel.strips[strip].first_column} * weights.columns + block * lanes_;
        pass_tile(panel.blocks[block], panel.product(block, strip),
                  {weight_gradients.data() + corner, panel.strips[strip].width, network_.lanes, weights.columns});
      }
    }
  }

  void pass_tile(int block, int product, const MatrixView& gradients) {
    const int tile = stage_.products[block][product].tile;
    if (stage_.work == Work::ComputedTiles) {
      const ComputedTile& computed = stage_.computed_tiles[tile];
      float* vectors =
          &prober_
               .gradients_[computed.buffer][vector_at(network_, computed.buffer, computed.block, computed.first_pixel)];
      for (int64_t i = 0; i < gradients.rows; ++i) {
        for (int j = 0; j < computed.columns; ++j) vectors[j * lanes_ + i] += gradients.data[i * gradients.stride + j];
      }
      return;
    }
    WeightSensitivity& found = prober_.found_.weights[index_];
    for (int64_t i = 0; i < gradients.rows; ++i) {
      const float* row = gradients.data + i * gradients.stride;
      const float* weights = &stage_.weights[(tile * lanes_ + i) * lanes_];
      float total = 0;
      for (int j = 0; j < lanes_; ++j) {
        const float square = weights[j] != 0 ? row[j] * row[j] : 0;
        total += square;
        found.outputs[block * lanes_ + j] += square;
      }
      found.inputs[block][product * lanes_ + i] += total;
    }
  }

  Prober& prober_;
  const StageNetwork& network_;
  int index_;
  const Stage& stage_;
  int64_t lanes_;
  const std::vector<Table>& tables_;
  const Table& sums_;
  Table own_;  ///< the gradients of its results, and then of its sums
  bool rates_weights_;
};

Prober::Prober(const StageNetwork& network, StageEvaluator& evaluator, const Observations& seen, bool rates_weights)
    : network_(network),
      evaluator_(evaluator),
      seen_(seen),
      rates_weights_(rates_weights),
      sums_(network.stages.size()) {
  for (const auto& lanes : seen.buffers) found_.buffers.emplace_back(lanes.size());
  found_.rounded = found_.buffers;
  for (const Stage& stage : network.stages) {
    WeightSensitivity& weights = found_.weights.emplace_back();
    if (!rates_weights || stage.weights.empty()) continue;
    for (const auto& products : stage.products) weights.inputs.emplace_back(products.size() * network.lanes);
    weights.outputs.resize(stage.gain.size());
  }
}

void Prober::record(BufferId buffer) {
  const int lanes = network_.lanes;
  for (int block = 0; block < network_.buffers[buffer].blocks; ++block) {
    const int64_t first = vector_at(network_, buffer, block, 0);
    const int64_t lane = int64_t{block} * lanes;
    add_squares(&gradients_[buffer][first], &evaluator_.tables()[buffer][first], network_.buffers[buffer].pixels, lanes,
                &found_.buffers[buffer][lane], &found_.rounded[buffer][lane]);
  }
}

void Prober::probe(const std::vector<Tensor>& sample, const OutputWeigher& weigh, int times) {
  const auto keep_sums = [&](int stage, const Table& sums) {
    if (needs_sums(network_.stages[stage])) sums_[stage] = sums;
  };
  const std::vector<Tensor> outputs = evaluator_.run(sample, {.sums = keep_sums, .keeps_tables = true});
  for (int time = 0; time < times; ++time, ++found_.probes) {
    gradients_.assign(network_.buffers.size(), {});
    for (size_t index = 0; index < outputs.size(); ++index) {
      const BoundPort& output = network_.outputs[index];
      const std::vector<float> weights = weigh(index, outputs[index]);
      Table& seeds = gradients_[output.buffer];
      seeds.resize(evaluator_.tables()[output.buffer].size());
      for_each_element(output.port, network_.lanes, [&](int64_t from, int64_t to) {
        seeds[to] = random_() % 2 == 0 ? weights[from] : -weights[from];
      });
    }
    for (auto index = static_cast<int>(network_.stages.size()); index-- > 0;) {
      if (gradients_[network_.stages[index].result].empty()) continue;
      record(network_.stages[index].result);
      BackwardStage(*this, index).run();
    }
    for (BufferId buffer = 0; buffer < std::ssize(gradients_); ++buffer) {
      if (!gradients_[buffer].empty()) record(buffer);
    }
  }
}

Sensitivity Prober::finish() {
  const auto average = [&](auto& lists) {
    for (auto& list : lists) {
      for (auto& value : list) value = std::isfinite(value) ? value / std::max(found_.probes, 1) : 0;
    }
  };
  average(found_.buffers);
  average(found_.rounded);
  for (WeightSensitivity& weights : found_.weights) {
    average(weights.inputs);
    for (double& value : weights.outputs) value = std::isfinite(value) ? value : 0;
  }
  return std::move(found_);
}

}  // namespace systola::int8
