#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "arch/artifacts.h"
#include "runtime/port.h"
#include "runtime/tensor.h"

namespace systola {

/// The inputs or the outputs of one run or of several, in one of two forms: a tensor for each of the model's own, with
/// runs following one another along the first axis; or vectors for each entry of the .tmodel, run after run.
using Batch = std::variant<std::vector<Tensor>, std::vector<Vectors>>;

/// In the order of Batch's alternatives.
enum class Form : uint8_t { Tensors, Vectors };

inline Form form_of(const Batch& batch) { return static_cast<Form>(batch.index()); }

/// The number of runs that the inputs hold. Refuses a wrong count or shape, NaN, and values that the input's element
/// type cannot hold.
int64_t count_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types);
int64_t count_runs(const Batch& inputs, const Artifacts& artifacts);

/// The inputs of one run, with exactly the shapes and element types of `types`. Expects `count_runs` to have passed.
std::vector<Tensor> select_run(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types, int64_t run);

/// Every run's inputs, as `select_run` gives them. Refuses what `count_runs` does.
std::vector<std::vector<Tensor>> split_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types);

/// Lengthens the first axis of `runs` by `next`. An empty `runs` takes its type; scalars gain a first axis.
void append_run(Tensor& runs, Tensor next);

/// The inputs of one run, all zero, as vectors.
Batch zero_inputs(const Artifacts& artifacts);

}  // namespace systola
