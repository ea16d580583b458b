#include "compiler/sample_flow.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/batch.h"
#include "runtime/session/host_steps.h"

namespace systola {
namespace {

bool holds_infinity(const Tensor& tensor) {
  return std::ranges::any_of(tensor.floats, [](float value) { return std::isinf(value); });
}

}  // namespace

SampleFlow::SampleFlow(std::vector<TensorType> inputs, std::vector<const Graph*> parts, SampleStream samples)
    : inputs_(std::move(inputs)),
      parts_(std::move(parts)),
      samples_(std::move(samples)),
      live_(inputs_),
      carried_(samples_) {
  for (size_t index = 0; index < parts_.size(); ++index) {
    for (const ValueId id : parts_[index]->inputs) last_readers_[parts_[index]->name(id)] = index;
  }
}

void SampleFlow::advance_to(size_t index) {
  const std::vector<const Graph*> passed(parts_.begin() + next_, parts_.begin() + index);
  std::map<std::string, TensorType> known;
  for (const TensorType& type : live_) known[type.name] = type;
  for (const Graph* part : passed) {
    for (const TensorType& type : types_of(*part, part->outputs)) known[type.name] = type;
  }
  const std::vector<TensorType> before = std::exchange(live_, {});
  for (const auto& [name, reader] : last_readers_) {
    if (reader >= index && known.contains(name)) live_.push_back(known[name]);
  }
  carried_ = carried_.map([before, passed, after = live_](std::vector<Tensor> sample) {
    NamedTensors values = name_tensors(before, std::exchange(sample, {}));
    for (const Graph* part : passed) run_on_host(*part, values);
    for (const TensorType& type : after) sample.push_back(std::move(values.at(type.name)));
    return sample;
  });
  next_ = index;
}

SampleStream SampleFlow::inputs_of_part(size_t index) {
  advance_to(index);
  // Or else each program would run all those before it again.
  if (std::exchange(has_been_asked_, true)) carried_ = carried_.stored();
  return {carried_.size(), [flow = *this](size_t sample) {
            const NamedTensors values = name_tensors(flow.live_, flow.carried_[sample]);
            std::vector<Tensor> inputs = inputs_of(*flow.parts_[flow.next_], values);
            if (std::ranges::any_of(inputs, holds_infinity))
              refuse_infinite_inputs(flow.inputs_, flow.samples_[sample]);
            return inputs;
          }};
}

}  // namespace systola
