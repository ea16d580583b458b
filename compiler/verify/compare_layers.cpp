#include "compiler/verify/compare_layers.h"

#include <utility>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/ir/tables.h"
#include "compiler/quantize/relative_error.h"
#include "compiler/verify/layer_emulator.h"

namespace systola {
namespace {

class Tally {
 public:
  explicit Tally(TensorComparison row) : row_(std::move(row)) {}

  void add(const TiledBuffer& buffer, const Table& expected, const StoredBuffer& found, const LaneValues& scale,
           const Target& target) {
    const Grid grid(target.types.activation);
    int64_t out_of_range = 0;
    for_each_value(buffer, target.array_size, [&](size_t lane, size_t index) {
      if (std::cmp_greater_equal(lane, buffer.channels)) return;
      const double value = expected[index];
      error_.add(value, grid.real(found.values[index]) * scale[lane]);
      row_.peak = std::max(row_.peak, std::abs(value));
      out_of_range += std::abs(value) > (grid.largest() + 2 * grid.step()) * scale[lane] ? 1 : 0;
      ++row_.values;
    });
    row_.limit = grid.largest() * largest_of(scale, buffer.channels);
    row_.saturated += std::clamp(found.saturated, out_of_range, int64_t{buffer.pixels} * buffer.channels);
  }

  TensorComparison result() const {
    TensorComparison row = row_;
    row.error = error_.value();
    return row;
  }

 private:
  TensorComparison row_;
  RelativeError error_;
};

}  // namespace

std::vector<TensorComparison> compare_layers(const TiledNetwork& tiled, const Quantized& quantized,
                                             const Target& target, const PortSamples& samples, Strategy strategy) {
  if (samples.empty()) return {};
  const auto first_row = [&](int layer, BufferId buffer) -> TensorComparison {
    if (layer < 0) return {buffer, tiled.buffers[buffer].name, "input"};
    const LayerOutline& outline = quantized.network.layers[layer].outline;
    return {.buffer = buffer,
            .layer = outline.name,
            .operators = outline.operators,
            .weight_loss = quantized.weight_losses[layer]};
  };
  LayerEmulator emulator(quantized.network, target, strategy);
  std::vector<Tally> tallies;
  for (const std::vector<Tensor>& sample : samples) {
    std::vector<Table> expected(tiled.buffers.size());
    evaluate_tiled(tiled, sample, {.buffer = [&](BufferId buffer, const Table& values) { expected[buffer] = values; }});
    size_t next = 0;
    emulator.run(sample, [&](const StoredBuffer& found) {
      const BufferId buffer = found.buffer;
      if (buffer >= std::ssize(expected)) return;
      if (next == tallies.size()) tallies.emplace_back(first_row(found.layer, buffer));
      tallies[next++].add(tiled.buffers[buffer], std::exchange(expected[buffer], {}), found, quantized.scales[buffer],
                          target);
    });
  }
  std::vector<TensorComparison> rows(tallies.size());
  std::ranges::transform(tallies, rows.begin(), &Tally::result);
  return rows;
}

}  // namespace systola
