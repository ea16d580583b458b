#include "runtime/session/host_steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/batch.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {

NamedTensors name_tensors(const std::vector<TensorType>& types, std::vector<Tensor> tensors) {
  NamedTensors values;
  for (size_t i = 0; i < types.size(); ++i) values[types[i].name] = std::move(tensors.at(i));
  return values;
}

std::vector<Tensor> inputs_of(const Graph& graph, const NamedTensors& values) {
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const ValueId id : graph.inputs) inputs.push_back(conform(values.at(graph.name(id)), graph.values[id].type));
  return inputs;
}

void run_on_host(const Graph& graph, NamedTensors& values, const NodeHook& hook) {
  std::vector<Tensor> outputs = interpret(graph, inputs_of(graph, values), hook);
  for (size_t i = 0; i < outputs.size(); ++i) values[graph.name(graph.outputs[i])] = std::move(outputs[i]);
}

void refuse_infinite_inputs(const std::vector<TensorType>& types, const std::vector<Tensor>& inputs) {
  for (size_t i = 0; i < types.size(); ++i) {
    const std::vector<float>& values = inputs.at(i).floats;
    const auto found = std::ranges::find_if(values, [](float value) { return std::isinf(value); });
    if (found == values.end()) continue;
    refuse("input \"{}\" is infinite at element {}, and the array would have to hold that; give finite numbers",
           printable(types[i].name), found - values.begin());
  }
}

std::vector<Bytes> pack_ports(const std::vector<Port>& ports, const NamedTensors& values, const Architecture& arch,
                              std::map<std::string, Overflow>& overflows) {
  std::vector<Bytes> stored;
  stored.reserve(ports.size());
  for (const Port& port : ports) {
    stored.push_back(arch.format().store(pack_port(values.at(port.name), port, arch, &overflows[port.name])));
  }
  return stored;
}

void unpack_ports(const std::vector<Port>& ports, const std::vector<Bytes>& stored, const Architecture& arch,
                  NamedTensors& values) {
  for (size_t i = 0; i < ports.size(); ++i) {
    values[ports[i].name] = unpack_port(arch.format().load(stored.at(i)), ports[i], arch);
  }
}

}  // namespace systola
