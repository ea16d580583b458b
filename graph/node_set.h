#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// Remembers what has been computed, so that nothing is computed twice. Names count for nothing.
class NodeSet {
 public:
  std::optional<ValueId> find(const Operation& operation, const std::vector<ValueId>& inputs,
                              const TensorType& type) const;
  void insert(Operation operation, std::vector<ValueId> inputs, const TensorType& type, ValueId result);

 private:
  struct Entry {
    Operation operation;
    std::vector<ValueId> inputs;
    ElementType element;
    Shape shape;
    ValueId result;
  };

  std::unordered_multimap<size_t, Entry> entries_;  ///< by hash
};

}  // namespace systola
