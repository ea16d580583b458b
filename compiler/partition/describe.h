#pragma once

#include <string>

#include "compiler/partition/partition.h"

namespace systola {

/// The ONNX operators that the nodes came from, once each, such as "Softmax, Mul".
std::string list_operators(const Graph& graph);

/// Adds the notes on what the host runs, and a warning if that includes products. Where Tensil's drivers could run the
/// target, the notes say what those would miss.
void describe_host_work(Partition& partition, const Target& target);

}  // namespace systola
