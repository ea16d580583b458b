#include "compiler/verify/compare_layers.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

#include "compiler/ir/tables.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"
#include "compiler/quantize/relative_error.h"

namespace systola {
namespace {

class Tally {
 public:
  Tally(const ArrayStep& step, size_t index, const EmulatedTensor& tensor, const Grid& grid)
      : buffer_(&step.tiled.buffers[tensor.buffer]),
        limits_(times(step.quantized.scales[tensor.buffer], grid.largest() + 2 * grid.step())),
        row_{.step = index,
             .layer = buffer_->name,
             .operators = "input",
             .limit = grid.largest() * largest_of(step.quantized.scales[tensor.buffer], buffer_->channels)} {
    if (tensor.layer < 0) return;
    const LayerOutline& outline = step.quantized.network.layers[tensor.layer].outline;
    row_.layer = outline.name;
    row_.operators = outline.operators;
    row_.weight_loss = step.quantized.weight_losses[tensor.layer];
  }

  void add(const Table& expected, const EmulatedTensor& found) {
    int64_t out_of_range = 0;
    for_each_value(*buffer_, limits_.size() / buffer_->blocks, [&](size_t lane, size_t index) {
      if (std::cmp_greater_equal(lane, buffer_->channels)) return;
      const double value = expected[index];
      error_.add(value, found.values[index]);
      row_.peak = std::max(row_.peak, std::abs(value));
      out_of_range += std::abs(value) > limits_[lane] ? 1 : 0;
    });
    const int64_t values = int64_t{buffer_->pixels} * buffer_->channels;
    row_.values += values;
    row_.saturated += std::clamp(found.saturated, out_of_range, values);
  }

  TensorComparison result() const {
    TensorComparison row = row_;
    row.error = error_.value();
    return row;
  }

 private:
  const TiledBuffer* buffer_;
  LaneValues limits_;
  TensorComparison row_;
  RelativeError error_;
};

}  // namespace

std::vector<TensorComparison> compare_layers(const SteppedModel& model, const std::vector<NamedTensors>& runs) {
  const Grid grid(model.target.types.activation);
  std::vector<NamedTensors> in_floats = runs;
  std::vector<NamedTensors> emulated = runs;
  std::vector<Tally> tallies;
  for (size_t index = 0; index < model.steps.size(); ++index) {
    const auto* step = std::get_if<ArrayStep>(&model.steps[index]);
    if (step == nullptr) {
      for (NamedTensors& values : llvm::concat<NamedTensors>(in_floats, emulated)) {
        run_on_host(std::get<Graph>(model.steps[index]), values);
      }
      continue;
    }
    LayerEmulator emulator(step->quantized.network, model.target, model.strategy);
    const size_t first = tallies.size();
    for (size_t run = 0; run < runs.size(); ++run) {
      std::vector<Table> expected(step->tiled.buffers.size());
      evaluate_step(*step, in_floats[run], {.buffer = [&](BufferId id, const Table& table) { expected[id] = table; }});
      size_t next = first;
      emulate_step(*step, emulator, emulated[run], [&](const EmulatedTensor& found) {
        if (run == 0) tallies.emplace_back(*step, index, found, grid);
        tallies[next++].add(std::exchange(expected[found.buffer], {}), found);
      });
    }
  }
  std::vector<TensorComparison> rows(tallies.size());
  std::ranges::transform(tallies, rows.begin(), &Tally::result);
  return rows;
}

}  // namespace systola
