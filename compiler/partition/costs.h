#pragma once

// Rough times, in seconds, for choosing between the host and the array. The host is one core of the board's processor.

#include <cstdint>
#include <vector>

#include "compiler/partition/stages.h"

namespace systola {

/// The multiply-accumulates of a Conv or a MatMul; 0 for any other node.
int64_t product_macs(const Graph& graph, const Node& node);

/// The time that the host takes for so many multiply-accumulates.
double work_seconds(double macs, const Target& target);

double host_seconds(const Graph& graph, const Node& node, const Target& target);

/// To pack a tensor into a port or unpack it, with a share of starting a program and waiting for it.
double crossing_seconds(const Shape& shape, const Target& target);

/// For each value, the time that the array would take for its node, unless that is a product or `on_host`.
std::vector<double> array_seconds(const Graph& graph, const Marks& on_host, const Target& target);

}  // namespace systola
