#include "compiler/verify/stepped_model.h"

#include <utility>

#include "compiler/ir/tables.h"
#include "compiler/quantize/grid.h"
#include "runtime/batch.h"

namespace systola {
namespace {

template <typename Run>
void run_on_ports(const ArrayStep& step, NamedTensors& values, Run run) {
  const TiledNetwork& network = step.tiled;
  std::vector<Tensor> inputs;
  inputs.reserve(network.inputs.size());
  for (const BoundPort& input : network.inputs) {
    const Port& port = input.port;
    Tensor& tensor = inputs.emplace_back(conform(values.at(port.name), {port.name, ElementType::Float32, port.shape}));
    const auto divisors = step.input_divisors.find(port.name);
    if (divisors == step.input_divisors.end()) continue;
    const int pixels = network.buffers[input.buffer].pixels;
    for_each_element(port, 1,
                     [&](int64_t index, int64_t place) { tensor.floats[index] /= divisors->second[place / pixels]; });
  }
  std::vector<Tensor> outputs = run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) values[network.outputs[i].port.name] = std::move(outputs[i]);
}

}  // namespace

void evaluate_step(const ArrayStep& step, NamedTensors& values, const TiledObserver& observer) {
  run_on_ports(step, values, [&](const auto& inputs) { return evaluate_tiled(step.tiled, inputs, observer); });
}

void emulate_step(const ArrayStep& step, LayerEmulator& emulator, NamedTensors& values,
                  const std::function<void(EmulatedTensor)>& observer) {
  const Grid grid(emulator.target().types.activation);
  int64_t saturated = 0;
  const auto convert = [&](const StoredBuffer& stored) {
    saturated += stored.saturated;
    // The quantizer's own buffers lie within a layer of the tiled network.
    if (stored.buffer >= std::ssize(step.tiled.buffers)) return;
    const LaneValues& scale = step.quantized.scales[stored.buffer];
    Table table(stored.values.size());
    for_each_value(step.tiled.buffers[stored.buffer], step.tiled.lanes, [&](size_t lane, size_t index) {
      table[index] = static_cast<float>(grid.real(stored.values[index]) * scale[lane]);
    });
    observer({stored.layer, stored.buffer, std::move(table), std::exchange(saturated, 0)});
  };
  run_on_ports(step, values, [&](const auto& inputs) { return emulator.run(inputs, convert); });
}

}  // namespace systola
