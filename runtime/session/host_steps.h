#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/interpreter.h"
#include "runtime/port.h"

namespace systola {

/// How tensors pass from one step of a run to the next.
using NamedTensors = std::map<std::string, Tensor>;

NamedTensors name_tensors(const std::vector<TensorType>& types, std::vector<Tensor> tensors);

/// The graph's inputs, in its order and of its types.
std::vector<Tensor> inputs_of(const Graph& graph, const NamedTensors& values);

/// Evaluates the graph on the host, and adds its outputs to the values.
void run_on_host(const Graph& graph, NamedTensors& values, const NodeHook& hook = {});

/// The stored bytes for each port. Values that do not fit are noted in `overflows`, by port.
std::vector<Bytes> pack_ports(const std::vector<Port>& ports, const NamedTensors& values, const Architecture& arch,
                              std::map<std::string, Overflow>& overflows);

/// Adds the tensors that the stored bytes hold to the values.
void unpack_ports(const std::vector<Port>& ports, const std::vector<Bytes>& stored, const Architecture& arch,
                  NamedTensors& values);

/// For when an infinity has reached a port. The host's own saturates there, but one from the model's inputs is refused.
void refuse_infinite_inputs(const std::vector<TensorType>& types, const std::vector<Tensor>& inputs);

}  // namespace systola
