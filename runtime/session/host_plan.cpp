#include "runtime/session/host_plan.h"

#include <numeric>
#include <utility>

#include "runtime/batch.h"

namespace systola {
namespace {

/// Numbers the elements of the inputs from 1, one input after another, and gives what the moves make of that.
std::vector<float> trace(const Graph& moves) {
  std::vector<Tensor> inputs;
  int32_t count = 0;
  for (const ValueId id : moves.inputs) {
    Tensor& numbers = inputs.emplace_back(Tensor{ElementType::Float32, moves.shape(id)});
    numbers.floats.resize(numbers.size());
    std::iota(numbers.floats.begin(), numbers.floats.end(), count + 1);
    count += static_cast<int32_t>(numbers.size());
  }
  return std::move(interpret(moves, inputs).at(0).floats);
}

/// For each number of a trace, one more than the index at which it lies.
std::vector<float> invert(const std::vector<float>& numbers) {
  std::vector<float> places(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) places[static_cast<int32_t>(numbers[i]) - 1] = static_cast<float>(i + 1);
  return places;
}

/// `find_places` gives those of the ports of a crossing that has moves, one port after another.
template <typename FindPlaces>
std::vector<std::optional<PortCodec>> plan_codecs(const std::vector<Crossing>& crossings,
                                                  const std::vector<Port>& ports, const Architecture& arch,
                                                  FindPlaces find_places) {
  std::vector<std::optional<PortCodec>> codecs(ports.size());
  for (const Crossing& crossing : crossings) {
    const std::vector<float> places = crossing.moves.nodes.empty() ? std::vector<float>() : find_places(crossing.moves);
    std::span<const float> rest = places;
    for (const size_t index : crossing.ports) {
      const Port& port = ports[index];
      if (!PortCodec::suits(port, arch)) continue;
      const PortLayout layout(port, arch.array_size);
      codecs[index].emplace(port, arch, places.empty() ? PortRoute(layout) : PortRoute(layout, rest));
      if (!places.empty()) rest = rest.subspan(element_count(port.shape));
    }
  }
  return codecs;
}

}  // namespace

HostPlan::HostPlan(HostWork work, const Architecture& arch)
    : work_(std::move(work)),
      arch_(arch),
      output_codecs_(
          plan_codecs(work_.unpacked, work_.outputs, arch, [](const Graph& moves) { return invert(trace(moves)); })),
      input_codecs_(plan_codecs(work_.packed, work_.inputs, arch, trace)) {}

void HostPlan::unpack(const std::vector<Bytes>& stored, NamedTensors& values) const {
  for (const auto& [name, ports, moves] : work_.unpacked) {
    const Port& first = work_.outputs[ports[0]];
    if (!output_codecs_[ports[0]]) {
      values[name] = unpack_port(arch_.format().load(stored.at(ports[0])), first, arch_);
      continue;
    }
    Tensor tensor{ElementType::Float32, moves.nodes.empty() ? first.shape : moves.shape(moves.outputs[0])};
    tensor.floats.resize(tensor.size());
    for (const size_t port : ports) output_codecs_[port].value().unpack(stored.at(port), tensor.floats.data());
    values[name] = std::move(tensor);
  }
}

void HostPlan::compute(NamedTensors& values) const {
  for (const Graph& graph : work_.graphs) {
    std::vector<Tensor> inputs;
    for (const ValueId id : graph.inputs) {
      Tensor& value = values.at(graph.name(id));
      const bool is_last = work_.read_once.contains(graph.name(id));
      inputs.push_back(conform(is_last ? std::move(value) : Tensor(value), graph.values[id].type));
    }
    std::vector<Tensor> outputs = interpret(graph, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) values[graph.name(graph.outputs[i])] = std::move(outputs[i]);
  }
}

std::vector<Bytes> HostPlan::pack(const NamedTensors& values, std::map<std::string, Overflow>& overflows) const {
  std::vector<Bytes> stored;
  for (const auto& [name, ports, moves] : work_.packed) {
    const Port& port = work_.inputs[ports[0]];
    const std::optional<PortCodec>& codec = input_codecs_[ports[0]];
    const Tensor& tensor = values.at(name);
    Overflow& overflow = overflows[port.name];
    if (moves.nodes.empty() && (!codec || std::ssize(tensor.floats) != element_count(port.shape))) {
      stored.push_back(arch_.format().store(pack_port(tensor, port, arch_, &overflow)));
    } else if (is_floating(tensor.element)) {
      stored.push_back(codec.value().pack(tensor.floats.data(), overflow));
    } else {
      stored.push_back(codec.value().pack(conform(tensor, moves.values[moves.inputs[0]].type).floats.data(), overflow));
    }
  }
  return stored;
}

}  // namespace systola
