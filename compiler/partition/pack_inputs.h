#pragma once

#include <string>
#include <vector>

#include "arch/target.h"
#include "compiler/partition/stages.h"

namespace systola {

/// The origin of the nodes that only pack a tensor, or unpack it.
constexpr const char* kPackingOrigin = "Pack";

/// The inputs of convolutions that the host may pack.
Marks mark_from_host(const Graph& graph, const Stages& stages, bool host_ops);

/// Has the host pack each input that has fewer channels than the array has lanes and that only one convolution reads,
/// to at most twice its size. Returns a note for the user on each.
std::vector<std::string> pack_inputs(Graph& graph, Stages& stages, const Target& target, bool host_ops);

}  // namespace systola
