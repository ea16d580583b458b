#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "arch/artifacts.h"
#include "graph/graph.h"
#include "graph/tensor.h"
#include "runtime/port.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {

/// The inputs or the outputs of one run or of several, in one of two forms: a tensor for each of the model's own, with
/// runs following one another along the first axis; or vectors for each entry of the .tmodel, run after run.
using Batch = std::variant<std::vector<Tensor>, std::vector<Vectors>>;

/// In the order of Batch's alternatives.
enum class Form : uint8_t { Tensors, Vectors };

inline Form form_of(const Batch& batch) { return static_cast<Form>(batch.index()); }

/// The types of some values of a graph, such as its inputs.
std::vector<TensorType> types_of(const Graph& graph, const std::vector<ValueId>& ids);

/// Refuses a list that has not one item for each of `wanted`, the model's inputs or outputs as `role` says.
template <typename Named>
void check_count(size_t given, const std::vector<Named>& wanted, std::string_view role) {
  if (given == wanted.size()) return;
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const Named& item : wanted) names.push_back(printable(item.name));
  refuse("the model has {} ({}), but got {}; give one for each, in that order", counted(std::ssize(wanted), role),
         join(names, ", "), given);
}

/// How many runs an array of shape `given` holds for an input of shape `wanted`; 0 if it does not fit. The runs follow
/// one another along the input's first axis, or along an axis of their own before it.
int64_t runs_in(Shape given, Shape wanted);

/// The number of runs that the inputs hold. Refuses a wrong count or shape, NaN, and values that the input's element
/// type cannot hold.
int64_t count_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types);
int64_t count_runs(const Batch& inputs, const Artifacts& artifacts);

/// The inputs of one run, with exactly the shapes and element types of `types`. Expects `count_runs` to have passed.
std::vector<Tensor> select_run(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types, int64_t run);

/// Every run's inputs, as `select_run` gives them. Refuses what `count_runs` does.
std::vector<std::vector<Tensor>> split_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types);

/// The same values in another shape of the same size, and another element type that holds them.
Tensor conform(Tensor tensor, const TensorType& type);

/// Lengthens the first axis of `runs` by `next`. An empty `runs` takes its type; scalars gain a first axis.
void append_run(Tensor& runs, Tensor next);

/// The inputs of one run, all zero, as vectors.
Batch zero_inputs(const Artifacts& artifacts);

}  // namespace systola
