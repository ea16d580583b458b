#pragma once

#include <string>

#include "compiler/partition/partition.h"

namespace systola {

/// The ONNX operators that the nodes came from, once each, such as "Softmax, Mul".
std::string list_operators(const Graph& graph);

/// Adds the notes on what the host runs, and a warning if that includes products.
void describe_host_work(Partition& partition);

}  // namespace systola
