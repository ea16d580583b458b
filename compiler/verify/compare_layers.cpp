#include "compiler/verify/compare_layers.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/tables.h"
#include "compiler/quantize/relative_error.h"

namespace systola {
namespace {

class Tally {
 public:
  Tally(const CoreStep& step, size_t index, const EmulatedTensor& tensor)
      : buffer_(&step.buffers()[tensor.buffer]),
        storage_(step.storage(tensor)),
        row_{.step = index,
             .layer = storage_.layer != nullptr ? storage_.layer->name : buffer_->name,
             .operators = storage_.layer != nullptr ? storage_.layer->operators : "input",
             .limit = storage_.limit,
             .weight_loss = storage_.weight_loss,
             .bits = storage_.bits} {}

  void add(const Table& expected, const EmulatedTensor& found) {
    int64_t out_of_range = 0;
    for_each_value(*buffer_, storage_.lowest.size() / buffer_->blocks, [&](size_t lane, size_t index) {
      if (std::cmp_greater_equal(lane, buffer_->channels)) return;
      const double value = expected[index];
      if (storage_.may_hold_masks && value < storage_.lowest[lane]) return;
      error_.add(value, found.values[index]);
      row_.peak = std::max(row_.peak, std::abs(value));
      const double held = std::clamp<double>(value, storage_.lowest[lane], storage_.highest[lane]);
      clipping_.add(value, held);
      out_of_range += value < held || value > held ? 1 : 0;
    });
    const int64_t values = int64_t{buffer_->pixels} * buffer_->channels;
    row_.values += values;
    row_.saturated += std::clamp(found.saturated, out_of_range, values);
  }

  TensorComparison result() const {
    TensorComparison row = row_;
    row.error = error_.value();
    row.clipping_loss = clipping_.value();
    return row;
  }

 private:
  const TiledBuffer* buffer_;
  TensorStorage storage_;
  TensorComparison row_;
  RelativeError error_;
  RelativeError clipping_;
};

}  // namespace

std::vector<TensorComparison> compare_layers(const SteppedModel& model, const std::vector<NamedTensors>& runs) {
  std::vector<NamedTensors> in_floats = runs;
  std::vector<NamedTensors> emulated = runs;
  std::vector<Tally> tallies;
  for (size_t index = 0; index < model.steps.size(); ++index) {
    if (const auto* graph = std::get_if<Graph>(&model.steps[index])) {
      for (NamedTensors& values : llvm::concat<NamedTensors>(in_floats, emulated)) run_on_host(*graph, values);
      continue;
    }
    CoreStep& step = *std::get<std::shared_ptr<CoreStep>>(model.steps[index]);
    const size_t first = tallies.size();
    for (size_t run = 0; run < runs.size(); ++run) {
      std::vector<Table> expected(step.buffers().size());
      step.evaluate(in_floats[run], {.buffer = [&](BufferId id, const Table& table) { expected[id] = table; }});
      size_t next = first;
      step.emulate(emulated[run], [&](const EmulatedTensor& found) {
        if (run == 0) tallies.emplace_back(step, index, found);
        tallies[next++].add(std::exchange(expected[found.buffer], {}), found);
      });
    }
  }
  std::vector<TensorComparison> rows(tallies.size());
  std::ranges::transform(tallies, rows.begin(), &Tally::result);
  return rows;
}

}  // namespace systola
