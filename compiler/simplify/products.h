#pragma once

#include "graph/graph.h"

namespace systola {

/// A Conv or a MatMul.
inline bool is_product(const Node& node) {
  return std::holds_alternative<op::Conv>(node.operation) || std::holds_alternative<op::MatMul>(node.operation);
}

}  // namespace systola
