#pragma once

// Nodes that only move elements need not run beside a port: the port can fetch its elements from wherever they are, and
// leave them where they are wanted. This finds those nodes, for the Session and for the compiler's estimate of its
// time.

#include <set>
#include <string>
#include <vector>

#include "arch/metadata.h"
#include "graph/graph.h"

namespace systola {

/// A trace sends the numbers of elements through moves as floats, which count exactly up to here.
constexpr int64_t kMostTracedElements = int64_t{1} << 24;

/// Whether each element of the result is one of an operand's, or else zero. A trace keeps the number 0 for that.
bool only_moves(const Operation& operation);

/// Whether a move's result has such zeros.
bool pads(const Operation& operation);

/// A tensor of the host's, and the port that is packed from it or the ports that are unpacked into it.
struct Crossing {
  std::string tensor;
  std::vector<size_t> ports;  ///< indices among the program's inputs, or its outputs
  /// From the tensor to the port, or from the ports to the tensor. It has no nodes if the tensor is the port's own.
  Graph moves;
};

/// What the host does in a *gap*: before the first program, between two, or after the last.
struct HostWork {
  std::vector<Port> outputs;  ///< of the program before
  std::vector<Crossing> unpacked;
  std::vector<Graph> graphs;  ///< what is left of the host's steps
  std::vector<Crossing> packed;
  std::vector<Port> inputs;  ///< of the program after

  std::set<std::string> read_once;  ///< the inputs of the graphs that nothing else needs
};

/// For each gap. `graphs` are those of the host's steps, in order.
std::vector<HostWork> divide_host_work(const Metadata& metadata, std::vector<Graph> graphs, const Architecture& arch);

}  // namespace systola
