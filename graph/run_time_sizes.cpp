#include "graph/run_time_sizes.h"

#include <memory>

#include "graph/shapes.h"
#include "support/error.h"

namespace systola {

bool has_run_time_size(const Graph& graph, const std::vector<ValueId>& ids) {
  return std::ranges::any_of(ids, [&](ValueId id) { return has_run_time_size(graph.shape(id)); });
}

bool has_run_time_size(const Graph& graph, const Node& node) {
  return has_run_time_size(graph.shape(node.result)) || has_run_time_size(graph, node.inputs);
}

bool fits_shape(const Shape& actual, const Shape& declared) {
  return std::ranges::equal(actual, declared,
                            [](int64_t size, int64_t allowed) { return size == allowed || allowed == kRunTimeSize; });
}

Shape assume_size(Shape shape, int64_t size) {
  std::ranges::replace(shape, kRunTimeSize, size);
  return shape;
}

Shape actual_shape(const Operation& operation, const std::vector<const Tensor*>& inputs, const TensorType& declared) {
  // With every input a constant, the rules that gave the declared shape give the true one.
  Graph known;
  for (const Tensor* input : inputs) {
    known.inputs.push_back(static_cast<ValueId>(known.values.size()));
    known.values.push_back({{"", input->element, input->shape}, {std::shared_ptr<void>(), input}});
  }
  Shape shape = infer_result(known, operation, known.inputs, declared).shape;
  if (!fits_shape(shape, declared.shape)) {
    refuse("on this input it gives the shape {}, where the model needs {}", to_string(shape),
           to_string(declared.shape));
  }
  if (has_run_time_size(declared.shape) && element_count(assume_size(shape, 1)) > kMaxRunTimeElements) {
    refuse("on this input it gives the shape {}, which passes the limit of {} elements", to_string(shape),
           kMaxRunTimeElements);
  }
  return shape;
}

}  // namespace systola
