#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "arch/target.h"
#include "graph/graph.h"

namespace systola {

/// Where the host may run operators.
enum class HostOps : uint8_t {
  Never,
  AtEnds,  ///< before the first product and after the last
  Anywhere,
};

/// One step of a model. It reads the model's inputs and the outputs of earlier steps, by name.
struct Part {
  bool is_on_array = false;  ///< then its inputs and outputs are floating point, and become a program's ports
  Graph graph;
};

/// Each output of the model is an input of the model, or an output of one of the parts.
struct Partition {
  std::vector<Part> parts;              ///< in the order in which they run
  std::vector<std::string> host_notes;  ///< what runs on the host, and what a Tensil driver sees instead
  std::vector<std::string> warnings;
  bool has_packed_pixels = false;
};

/// Decides where each node of a simplified graph runs, and refuses one that needs the host where it may not have it.
///
/// A model that needs the host only at its ends keeps to one program, which any driver can run. Any other is cut so as
/// to take the least time. The nodes whose results are named in `moved` go to the host too, where that is allowed. With
/// PackedPorts, the first part may also pack a narrow input so that the first layer fills the array. With
/// `may_pack_pixels`, tensors inside the array's parts may hold several pixels in a vector.
Partition partition(const Graph& graph, const Target& target, HostOps host_ops, const std::set<std::string>& moved = {},
                    bool may_pack_pixels = true);

}  // namespace systola
