#include "compiler/int8/reference/evaluate_stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/ir/tables.h"
#include "support/error.h"
#include "support/widest_vectors.h"

namespace systola::int8 {
namespace {

/// Also turns NaN into zero, and the denormal numbers that slow some processors down.
inline float tame(float value) {
  constexpr float kMinute = 1e-30F;
  return std::abs(value) > kMinute ? std::min(std::max(value, -kEnormous), kEnormous) : 0;
}

/// Calls `visit(the source's vector, the stage's vector)` for every pair of pixels. `block` is the stage's.
template <typename Visit>
inline void for_each_pair(const StageNetwork& network, const Stage& stage, const std::vector<Table>& tables,
                          const Source& source, float* block, Visit visit) {
  const Tap& tap = stage.outline.taps[source.tap];
  const float* first = &tables[tap.source][vector_at(network, tap.source, source.block, 0)];
  const int64_t lanes = network.lanes;
  for (const Run& run : tap.runs) {
    for (int64_t i = 0; i < run.count; ++i) {
      visit(first + (run.in + i * run.in_step) * lanes, block + (run.out + i * run.out_step) * lanes);
    }
  }
}

SYSTOLA_WIDEST_VECTORS void slide_window(const StageNetwork& network, const Stage& stage,
                                         const std::vector<Table>& tables, Table& sums) {
  const int lanes = network.lanes;
  for (int block = 0; block < stage.outline.blocks; ++block) {
    float* first = &sums[vector_at(network, stage.result, block, 0)];
    for (const auto& [source, tile] : stage.products[block]) {
      if (stage.work == Work::Filter) {
        const float* weights = &stage.weights[int64_t{tile} * lanes];
        for_each_pair(network, stage, tables, source, first, [&](const float* x, float* __restrict sum) {
          for (int j = 0; j < lanes; ++j) sum[j] += x[j] * weights[j];
        });
      } else if (stage.work == Work::Maximum) {
        for_each_pair(network, stage, tables, source, first, [&](const float* x, float* __restrict most) {
          for (int j = 0; j < lanes; ++j) most[j] = std::max(most[j], x[j]);
        });
      } else {
        const int used = channels_in(network, stage.outline.taps[source.tap].source, source.block);
        for_each_pair(network, stage, tables, source, first, [&](const float* x, float* most) {
          float largest = most[0];
          for (int j = 0; j < used; ++j) largest = std::max(largest, x[j]);
          std::fill_n(most, lanes, largest);
        });
      }
    }
  }
}

SYSTOLA_WIDEST_VECTORS void add_rows(const StageNetwork& network, const Stage& stage, const Panel& panel, int first,
                                     int count, const float* products, Table& sums) {
  const int lanes = network.lanes;
  for (int row = first; row < first + count; ++row) {
    for (const int block : panel.blocks) {
      float* __restrict sum = &sums[vector_at(network, stage.result, block, panel.pixels[row])];
      for (int j = 0; j < lanes; ++j) sum[j] += products[j];
      products += lanes;
    }
  }
}

/// Turns one block's sums into its results.
SYSTOLA_WIDEST_VECTORS void drain(const StageNetwork& network, const Stage& stage, const std::vector<Table>& tables,
                                  int block, float* first) {
  const int lanes = network.lanes;
  const int64_t lane = int64_t{block} * lanes;
  float* const end = first + int64_t{stage.outline.pixels} * lanes;
  const float* gain = &stage.gain[lane];
  const float* bias = &stage.bias[lane];
  if (stage.combination == Combination::None || stage.operands[block].tap < 0) {
    for (float* __restrict v = first; v != end; v += lanes) {
      for (int j = 0; j < lanes; ++j) v[j] = gain[j] * v[j] + bias[j];
    }
  } else {
    const bool adds = stage.combination == Combination::Add;
    for_each_pair(network, stage, tables, stage.operands[block], first, [&](const float* x, float* __restrict v) {
      for (int j = 0; j < lanes; ++j) v[j] = (adds ? gain[j] * v[j] + x[j] : gain[j] * v[j] * x[j]) + bias[j];
    });
  }

  const int used = channels_in(network, stage.result, block);
  const float* positive = &stage.positive[lane];
  const float* negative = &stage.negative[lane];
  const float* intercept = &stage.intercept[lane];
  const float* low = &stage.low[lane];
  const float* high = &stage.high[lane];
  for (float* __restrict v = first; v != end; v += lanes) {
    if (stage.curve) {
      for (int j = 0; j < used; ++j) v[j] = follow_curve(*stage.curve, v[j]);
    } else {
      for (int j = 0; j < lanes; ++j) {
        v[j] = std::min(v[j], 0.0F) * negative[j] + std::max(v[j], 0.0F) * positive[j] + intercept[j];
      }
    }
    for (int j = 0; j < lanes; ++j) v[j] = std::min(std::max(tame(v[j]), low[j]), high[j]);
  }
}

}  // namespace

std::vector<BufferId> stage_inputs(const Stage& stage) {
  std::vector<BufferId> buffers;
  for (const Tap& tap : stage.outline.taps) buffers.push_back(tap.source);
  for (const ComputedTile& tile : stage.computed_tiles) buffers.push_back(tile.buffer);
  std::ranges::sort(buffers);
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  return buffers;
}

int channels_in(const StageNetwork& network, BufferId buffer, int block) {
  return std::clamp(network.buffers[buffer].channels - block * network.lanes, 0, network.lanes);
}

StageEvaluator::StageEvaluator(const StageNetwork& network)
    : network_(network),
      panels_(network.stages.size()),
      weights_(network.stages.size()),
      spent_after_(network.stages.size()) {
  std::vector<int> last_reader(network.buffers.size(), -1);
  for (int index = 0; index < std::ssize(network.stages); ++index) {
    const Stage& stage = network.stages[index];
    for (const BufferId buffer : stage_inputs(stage)) last_reader[buffer] = index;
    if (unit_for(stage.work) == Unit::Array) panels_[index] = make_panels(stage, network.lanes);
    if (stage.work != Work::Tiles) continue;
    for (const Panel& panel : panels_[index]) weights_[index].push_back(panel_weights(network, stage, panel, {}));
  }
  for (BufferId id = 0; id < std::ssize(network.buffers); ++id) {
    const TiledBuffer& buffer = network.buffers[id];
    tables_.push_back(buffer.values);
    for (float& value : tables_.back()) value = tame(value);
    if (buffer.kind == BufferKind::Temporary && last_reader[id] >= 0) spent_after_[last_reader[id]].push_back(id);
  }
}

MatrixView StageEvaluator::weights(int stage, int panel, std::vector<float>& computed) const {
  const Panel& own = panels_[stage][panel];
  const bool is_constant = network_.stages[stage].work == Work::Tiles;
  if (!is_constant) computed = panel_weights(network_, network_.stages[stage], own, tables_);
  return {(is_constant ? weights_[stage][panel] : computed).data(), own.depth,
          static_cast<int>(own.blocks.size()) * network_.lanes};
}

/// Tables are used again, since fresh memory costs the system more than a stage's arithmetic.
Table& StageEvaluator::new_table(BufferId buffer, float value) {
  Table& table = tables_[buffer];
  if (table.empty() && !spare_tables_.empty()) {
    table = std::move(spare_tables_.back());
    spare_tables_.pop_back();
  }
  table.assign(network_.buffers[buffer].vectors() * network_.lanes, value);
  return table;
}

void StageEvaluator::drop_table(BufferId buffer) {
  constexpr size_t kMostSpareTables = 4;
  Table table = std::exchange(tables_[buffer], {});
  if (spare_tables_.size() < kMostSpareTables) spare_tables_.push_back(std::move(table));
}

void StageEvaluator::multiply_panels(int stage, Table& sums, const StageObserver& observer) {
  std::vector<float> computed;
  for (int index = 0; index < std::ssize(panels_[stage]); ++index) {
    const Panel& panel = panels_[stage][index];
    if (panel.depth == 0) continue;
    const MatrixView right = weights(stage, index, computed);
    const auto pixels = static_cast<int>(panel.pixels.size());
    for (int first = 0; first < pixels; first += panel.rows_at_a_time()) {
      const int count = std::min(panel.rows_at_a_time(), pixels - first);
      gather_rows(network_, panel, tables_, first, count, rows_);
      const MatrixView left{rows_.data(), count, panel.depth};
      if (observer.rows) observer.rows(stage, index, left);
      products_.resize(std::max<size_t>(products_.size(), int64_t{count} * right.columns));
      multiply(left, right, products_.data());
      add_rows(network_, network_.stages[stage], panel, first, count, products_.data(), sums);
    }
  }
}

std::vector<Tensor> StageEvaluator::run(const std::vector<Tensor>& inputs, const StageObserver& observer) {
  SYSTOLA_CHECK(inputs.size() == network_.inputs.size(), "{} tensors for {} ports", inputs.size(),
                network_.inputs.size());
  const auto replace = [&](BufferId id) {
    if (const Table* given = observer.replacement ? observer.replacement(id) : nullptr) tables_[id] = *given;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [port, buffer] = network_.inputs[i];
    const Tensor& input = inputs[i];
    SYSTOLA_CHECK(input.size() == element_count(port.shape), "a tensor of shape {} for port {} of shape {}",
                  to_string(input.shape), port.name, to_string(port.shape));
    Table& table = new_table(buffer, 0);
    for_each_element(port, network_.lanes,
                     [&](int64_t from, int64_t to) { table[to] = tame(static_cast<float>(input.at(from))); });
    replace(buffer);
  }
  for (BufferId id = 0; id < std::ssize(tables_) && observer.buffer; ++id) {
    const BufferKind kind = network_.buffers[id].kind;
    if (kind == BufferKind::Input || kind == BufferKind::Constant) observer.buffer(id, tables_[id]);
  }

  for (int index = 0; index < std::ssize(network_.stages); ++index) {
    const Stage& stage = network_.stages[index];
    const bool is_maximum = stage.work == Work::Maximum || stage.work == Work::LaneMaximum;
    Table& values = new_table(stage.result, is_maximum ? -kEnormous : 0);
    if (unit_for(stage.work) == Unit::Array) {
      multiply_panels(index, values, observer);
    } else {
      slide_window(network_, stage, tables_, values);
    }
    if (observer.sums) observer.sums(index, values);
    for (int block = 0; block < stage.outline.blocks; ++block) {
      drain(network_, stage, tables_, block, &values[vector_at(network_, stage.result, block, 0)]);
    }
    replace(stage.result);
    if (observer.buffer) observer.buffer(stage.result, values);
    if (observer.keeps_tables) continue;
    for (const BufferId buffer : spent_after_[index]) drop_table(buffer);
  }

  std::vector<Tensor> outputs;
  for (const BoundPort& output : network_.outputs) {
    Tensor& tensor = outputs.emplace_back(Tensor{.shape = output.port.shape});
    tensor.floats.resize(tensor.size());
    for_each_element(output.port, network_.lanes,
                     [&](int64_t to, int64_t from) { tensor.floats[to] = tables_[output.buffer][from]; });
  }
  return outputs;
}

std::vector<Tensor> evaluate_stages(const StageNetwork& network, const std::vector<Tensor>& inputs) {
  return StageEvaluator(network).run(inputs);
}

}  // namespace systola::int8
