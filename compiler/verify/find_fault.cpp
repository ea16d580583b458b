#include "compiler/verify/find_fault.h"

#include <algorithm>
#include <utility>

namespace systola {
namespace {

class MixedRuns {
 public:
  MixedRuns(const SteppedModel& model, const NamedTensors& inputs) : model_(model), emulated_(inputs), inputs_(inputs) {
    for (const auto& step : model.steps) {
      if (const auto* array = std::get_if<std::shared_ptr<CoreStep>>(&step)) {
        (*array)->emulate(emulated_, [&](EmulatedTensor tensor) { tensors_.push_back(std::move(tensor)); });
      } else {
        run_on_host(std::get<Graph>(step), emulated_);
      }
      ends_.push_back(tensors_.size());
    }
  }

  size_t tensor_count() const { return tensors_.size(); }
  const NamedTensors& emulated() const { return emulated_; }

  /// The values when the first `count` tensors are the emulator's.
  NamedTensors run(size_t count) const {
    NamedTensors values = inputs_;
    for (size_t index = 0; index < model_.steps.size(); ++index) {
      const auto* array = std::get_if<std::shared_ptr<CoreStep>>(&model_.steps[index]);
      if (array == nullptr) {
        run_on_host(std::get<Graph>(model_.steps[index]), values);
      } else if (ends_[index] <= count) {
        for (const BoundPort& output : (*array)->outputs()) values[output.port.name] = emulated_.at(output.port.name);
      } else {
        std::vector<const Table*> given((*array)->buffers().size());
        for (size_t i = index == 0 ? 0 : ends_[index - 1]; i < count; ++i)
          given[tensors_[i].buffer] = &tensors_[i].values;
        (*array)->evaluate(values, {.replacement = [&](BufferId buffer) { return given[buffer]; }});
      }
    }
    return values;
  }

 private:
  const SteppedModel& model_;
  NamedTensors emulated_;
  const NamedTensors& inputs_;
  std::vector<EmulatedTensor> tensors_;
  std::vector<size_t> ends_;  ///< of each step's tensors
};

}  // namespace

Fault find_fault(const SteppedModel& model, const NamedTensors& inputs,
                 const std::function<double(const NamedTensors&)>& measure) {
  const MixedRuns runs(model, inputs);
  Fault fault{.error_before = measure(runs.run(0)), .error_after = measure(runs.emulated())};
  // An output that is wholly wrong gets no worse, whatever its error says.
  const double half = std::min(fault.error_after, 1.0) / 2;
  if (fault.error_before >= half) return fault;
  size_t before = 0;
  for (size_t after = runs.tensor_count(); after - before > 1;) {
    const size_t middle = (before + after) / 2;
    const double error = measure(runs.run(middle));
    (error < half ? before : after) = middle;
    (error < half ? fault.error_before : fault.error_after) = error;
  }
  fault.tensor = before;
  return fault;
}

}  // namespace systola
