#include "compiler/ir/evaluate_tiled.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ir/tables.h"
#include "support/error.h"

namespace systola {
namespace {

/// Adds x times `Width` columns of a tile to `sums`. The fixed width lets the compiler use vector registers. An array
/// starts a tile's sum from zero or from what is there, so `peaks` follows both, row by row.
template <int Width, bool Follows>
void add_columns(const float* x, const float* tile, int lanes, float* sums, float* peaks) {
  std::array<float, Width> total{};
  std::array<float, Width> lowest{};
  std::array<float, Width> highest{};
  for (int i = 0; i < lanes; ++i, tile += lanes) {
#pragma GCC unroll 16
    for (int j = 0; j < Width; ++j) {
      total[j] += x[i] * tile[j];
      if constexpr (Follows) {
        lowest[j] = std::min(lowest[j], total[j]);
        highest[j] = std::max(highest[j], total[j]);
      }
    }
  }
  for (int j = 0; Follows && j < Width; ++j) {
    peaks[j] = std::max({peaks[j], highest[j] + std::max(sums[j], 0.0F), -lowest[j] - std::min(sums[j], 0.0F)});
  }
  for (int j = 0; j < Width; ++j) total[j] += sums[j];
  std::ranges::copy(total, sums);
}

template <bool Follows>
void add_product(const float* x, const float* tile, int lanes, float* sums, float* peaks) {
  constexpr int kWide = Follows ? 8 : 16;
  int j = 0;
  for (; j + kWide <= lanes; j += kWide) add_columns<kWide, Follows>(x, tile + j, lanes, sums + j, peaks + j);
  for (; j + 4 <= lanes; j += 4) add_columns<4, Follows>(x, tile + j, lanes, sums + j, peaks + j);
  for (; j < lanes; ++j) add_columns<1, Follows>(x, tile + j, lanes, sums + j, peaks + j);
}

float combine(step::Combiner combiner, float value, float x) {
  switch (combiner) {
    case step::Combiner::Assign: return x;
    case step::Combiner::Add: return value + x;
    case step::Combiner::Multiply: return value * x;
    case step::Combiner::Min: return std::min(value, x);
    default: return std::max(value, x);
  }
}

void complete_buffer(BufferId id, std::vector<Table>& tables, const TiledObserver& observer) {
  if (const Table* other = observer.replacement ? observer.replacement(id) : nullptr) tables[id] = *other;
  if (observer.buffer) observer.buffer(id, tables[id]);
}

class LayerEvaluator {
 public:
  LayerEvaluator(const TiledNetwork& network, int index, std::vector<Table>& tables, const TiledObserver& observer)
      : network_(network),
        index_(index),
        layer_(network.layers[index]),
        lanes_(network.lanes),
        tables_(tables),
        observer_(observer),
        values_(at(layer_.outline.blocks, 0)) {}

  void run() {
    if (!layer_.contraction.empty()) {
      contract();
      if (observer_.stage) observer_.stage(index_, 0, values_);
    }
    int stage = 0;
    for (const Step& step : layer_.steps) {
      std::visit([this](const auto& kind) { apply(kind); }, step);
      if (observer_.stage) observer_.stage(index_, ++stage, values_);
    }
  }

 private:
  int64_t at(int64_t block, int64_t pixel) const { return (block * layer_.outline.pixels + pixel) * lanes_; }

  /// Calls `visit(the source's vector, the layer's vector)` for every pair of pixels.
  template <typename Visit>
  void for_each_pair(const Source& source, int block, Visit visit) {
    const Tap& tap = layer_.outline.taps[source.tap];
    const float* first = &tables_[tap.source][int64_t{source.block} * network_.buffers[tap.source].pixels * lanes_];
    for_each_pixel_pair(tap, [&](int64_t in, int64_t out) { visit(first + in * lanes_, &values_[at(block, out)]); });
  }

  /// Replaces every value v by `change(v, lane counted across blocks)`.
  template <typename Change>
  void change_each(Change change) {
    auto value = values_.begin();
    for (int block = 0; block < layer_.outline.blocks; ++block) {
      for (int pixel = 0; pixel < layer_.outline.pixels; ++pixel) {
        for (int j = 0; j < lanes_; ++j, ++value) *value = change(*value, block * lanes_ + j);
      }
    }
  }

  void contract() {
    SYSTOLA_CHECK(layer_.has_constant_tiles(), "layer '{}' has a meaning only as stages", layer_.outline.name);
    const Contraction<float>& contraction = layer_.contraction;
    change_each([&](float, int lane) { return contraction.bias[lane]; });
    const auto add = observer_.partial_sums ? add_product<true> : add_product<false>;
    LaneValues peaks = contraction.bias;
    for (float& peak : peaks) peak = std::abs(peak);
    for (int block = 0; block < layer_.outline.blocks; ++block) {
      float* block_peaks = &peaks[int64_t{block} * lanes_];
      for (const Product& product : contraction.products[block]) {
        const float* tile = &contraction.tiles[int64_t{product.tile} * lanes_ * lanes_];
        for_each_pair(product.source, block,
                      [&](const float* x, float* sums) { add(x, tile, lanes_, sums, block_peaks); });
      }
    }
    if (observer_.partial_sums) observer_.partial_sums(index_, peaks);
  }

  void apply(const step::Affine& affine) {
    change_each([&](float v, int lane) { return v * affine.scale[lane] + affine.offset[lane]; });
  }

  void apply(const step::Clamp& clamp) {
    change_each([&](float v, int lane) { return std::min(std::max(v, clamp.low[lane]), clamp.high[lane]); });
  }

  void apply(const step::Slope& slope) {
    change_each([&](float v, int lane) { return v < 0 ? v * slope.slope[lane] : v; });
  }

  void apply(const step::Curve& curve) {
    change_each([&](float v, int) { return evaluate(curve.function, v); });
  }

  void apply(const step::Combine& step) {
    for (int block = 0; block < layer_.outline.blocks; ++block) {
      if (step.sources[block].tap < 0) continue;
      for_each_pair(step.sources[block], block, [&](const float* x, float* values) {
        for (int j = 0; j < lanes_; ++j) {
          const float scale = step.scale.empty() ? 1 : step.scale[block * lanes_ + j];
          values[j] = combine(step.combiner, values[j], x[j] * scale);
        }
      });
    }
  }

  void apply(const step::Store& store) {
    tables_[store.buffer] = values_;
    complete_buffer(store.buffer, tables_, observer_);
  }

  const TiledNetwork& network_;
  int index_;
  const TiledLayer& layer_;
  int lanes_;
  std::vector<Table>& tables_;
  const TiledObserver& observer_;
  Table values_;
};

/// The constants and the inputs; the other tables are empty.
std::vector<Table> initial_tables(const TiledNetwork& network, const std::vector<Tensor>& inputs) {
  SYSTOLA_CHECK(inputs.size() == network.inputs.size(), "{} tensors for {} ports", inputs.size(),
                network.inputs.size());
  std::vector<Table> tables;
  tables.reserve(network.buffers.size());
  for (const TiledBuffer& buffer : network.buffers) tables.push_back(buffer.values);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const BoundPort& input = network.inputs[i];
    SYSTOLA_CHECK(inputs[i].size() == element_count(input.port.shape), "a tensor of shape {} for port {} of shape {}",
                  to_string(inputs[i].shape), input.port.name, to_string(input.port.shape));
    Table& table = tables[input.buffer];
    table.resize(network.buffers[input.buffer].vectors() * network.lanes);
    for_each_element(input.port, network.lanes,
                     [&](int64_t from, int64_t to) { table[to] = static_cast<float>(inputs[i].at(from)); });
  }
  return tables;
}

}  // namespace

std::vector<Tensor> evaluate_tiled(const TiledNetwork& network, const std::vector<Tensor>& inputs,
                                   const TiledObserver& observer) {
  std::vector<Table> tables = initial_tables(network, inputs);
  for (BufferId id = 0; id < std::ssize(tables); ++id) {
    if (!tables[id].empty()) complete_buffer(id, tables, observer);
  }
  std::vector<int> last_reader(tables.size(), -1);
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    for (const Tap& tap : network.layers[index].outline.taps) last_reader[tap.source] = index;
  }
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    LayerEvaluator(network, index, tables, observer).run();
    for (const Tap& tap : network.layers[index].outline.taps) {
      const bool is_spent = last_reader[tap.source] == index && network.buffers[tap.source].kind != BufferKind::Output;
      if (is_spent) tables[tap.source] = Table();
    }
  }
  std::vector<Tensor> outputs;
  for (const BoundPort& output : network.outputs) {
    Tensor& tensor = outputs.emplace_back(Tensor{.shape = output.port.shape});
    tensor.floats.resize(tensor.size());
    for_each_element(output.port, network.lanes,
                     [&](int64_t to, int64_t from) { tensor.floats[to] = tables[output.buffer][from]; });
  }
  return outputs;
}

}  // namespace systola
