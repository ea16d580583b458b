#include "compiler/verify/stepped_model.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

#include "compiler/ir/tables.h"
#include "compiler/quantize/lanes.h"
#include "runtime/batch.h"

namespace systola {

void CoreStep::link_inputs(const std::vector<Port>& linked) {
  for (const auto& [port, own] : llvm::zip(linked, inputs())) {
    if (port.scales == own.port.scales) continue;
    input_divisors_[port.name] = own.port.scales.empty() ? port.scales : over(port.scales, own.port.scales);
  }
}

void CoreStep::evaluate(NamedTensors& values, const TiledObserver& observer) {
  put_outputs(run_in_floats(take_inputs(values), observer), values);
}

void CoreStep::emulate(NamedTensors& values, const Observer& observer) {
  put_outputs(run_on_emulator(take_inputs(values), observer), values);
}

std::vector<Tensor> CoreStep::take_inputs(const NamedTensors& values) const {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs().size());
  for (const BoundPort& input : inputs()) {
    const Port& port = input.port;
    Tensor& tensor = tensors.emplace_back(conform(values.at(port.name), {port.name, ElementType::Float32, port.shape}));
    const auto divisors = input_divisors_.find(port.name);
    if (divisors == input_divisors_.end()) continue;
    const int pixels = buffers()[input.buffer].pixels;
    for_each_element(port, 1,
                     [&](int64_t index, int64_t place) { tensor.floats[index] /= divisors->second[place / pixels]; });
  }
  return tensors;
}

void CoreStep::put_outputs(std::vector<Tensor> tensors, NamedTensors& values) const {
  for (size_t i = 0; i < tensors.size(); ++i) values[outputs()[i].port.name] = std::move(tensors[i]);
}

}  // namespace systola
