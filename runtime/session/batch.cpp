#include "runtime/batch.h"

#include <algorithm>
#include <cmath>

#include "graph/element_storage.h"
#include "graph/run_time_sizes.h"
#include "runtime/session/port_simd.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

std::string shape_remedy(Shape given, const Shape& wanted) {
  if (given.size() == 3 && wanted.size() == 4) given.insert(given.begin(), 1);
  if (given.size() == 4 && runs_in({given[0], given[3], given[1], given[2]}, wanted) > 0) {
    return "It looks like NHWC (channels last), and the model takes NCHW: use array.transpose(0, 3, 1, 2)";
  }
  if (given.size() == 4 && runs_in({given[0], given[2], given[3], given[1]}, wanted) > 0) {
    return "It looks like NCHW (channels first), and the model takes NHWC: use array.transpose(0, 2, 3, 1)";
  }
  return "Give that shape, or a multiple of its first axis for several runs";
}

bool integer_holds(ElementType type, double value) {
  const ElementStorage& storage = storage_of(type);
  if (storage.kind == 'b') return value == 0 || value == 1;
  const double end = std::ldexp(1, std::min(63, 8 * storage.size_bytes - (storage.kind == 'i' ? 1 : 0)));
  return value == std::floor(value) && value < end && value >= (storage.kind == 'i' ? -end : 0);
}

void check_values(const Tensor& tensor, const TensorType& type) {
  if (tensor.element == type.element && !is_floating(type.element)) return;
  const bool takes_reals = is_floating(type.element);
  if (takes_reals && (!is_floating(tensor.element) || are_finite(tensor.floats))) return;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double value = tensor.at(i);
    // A mask may hold minus infinity, as long as that stays on the host.
    if (!std::isfinite(value) && !(takes_reals && value < 0)) {
      refuse("input \"{}\" is {} at element {}; give finite numbers", printable(type.name),
             std::isnan(value) ? "NaN" : "infinite", i);
    }
    if (takes_reals || integer_holds(type.element, value)) continue;
    refuse("input \"{}\" takes {}, which cannot hold the {:g} at element {}; convert the array to that type",
           printable(type.name), to_string(type.element), value, i);
  }
}

/// Gives the count that all inputs agree on.
template <typename Named, typename CountOne>
int64_t common_runs(const std::vector<Named>& inputs, CountOne count_one) {
  const int64_t runs = inputs.empty() ? 1 : count_one(0);
  for (size_t i = 1; i < inputs.size(); ++i) {
    const int64_t other = count_one(i);
    if (other == runs) continue;
    refuse("input \"{}\" holds {} and \"{}\" holds {}; give every input the same number", printable(inputs[0].name),
           counted(runs, "run"), printable(inputs[i].name), other);
  }
  return runs;
}

template <typename T>
std::vector<T> slice(const std::vector<T>& values, int64_t run, int64_t size) {
  if (values.empty()) return {};
  return {values.begin() + run * size, values.begin() + (run + 1) * size};
}

}  // namespace

int64_t runs_in(Shape given, Shape wanted) {
  if (given == wanted) return 1;
  if (wanted.empty()) wanted = {1};
  // As numpy.stack gives them.
  if (given.size() == wanted.size() + 1 && std::equal(wanted.begin(), wanted.end(), given.begin() + 1)) return given[0];
  // Leading axes of one, such as the batch of a single picture, may be left out.
  if (given.size() < wanted.size()) given.insert(given.begin(), wanted.size() - given.size(), 1);
  if (!std::equal(given.begin() + 1, given.end(), wanted.begin() + 1, wanted.end())) return 0;
  return wanted[0] > 0 && given[0] % wanted[0] == 0 ? given[0] / wanted[0] : 0;
}

std::vector<TensorType> types_of(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<TensorType> types;
  types.reserve(ids.size());
  for (const ValueId id : ids) types.push_back(graph.values[id].type);
  return types;
}

int64_t count_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types) {
  check_count(inputs.size(), types, "input");
  return common_runs(types, [&](size_t i) {
    const Tensor& input = inputs[i];
    const int64_t runs = runs_in(input.shape, types[i].shape);
    if (runs <= 0) {
      refuse("input \"{}\" has shape {}, but the array given is {}. {}", printable(types[i].name),
             to_string(types[i].shape), to_string(input.shape), shape_remedy(input.shape, types[i].shape));
    }
    const int64_t stored = is_floating(input.element) ? std::ssize(input.floats) : std::ssize(input.integers);
    if (stored != input.size()) {
      refuse("the {} tensor for input \"{}\" has shape {}, but holds {}", to_string(input.element),
             printable(types[i].name), to_string(input.shape), counted(stored, "value"));
    }
    check_values(input, types[i]);
    return runs;
  });
}

int64_t count_runs(const Batch& inputs, const Artifacts& artifacts) {
  if (const auto* tensors = std::get_if<std::vector<Tensor>>(&inputs)) {
    if (artifacts.metadata) return count_runs(*tensors, artifacts.metadata->inputs);
    refuse("{} has no .tmeta to give its tensors' shapes, so it runs only on raw vectors", artifacts.name);
  }
  const auto& vectors = std::get<std::vector<Vectors>>(inputs);
  check_count(vectors.size(), artifacts.inputs, "input");
  return common_runs(artifacts.inputs, [&](size_t i) {
    const Region& region = artifacts.inputs[i];
    const int64_t scalars = region.size * artifacts.arch.array_size;
    if (vectors[i].empty() || std::ssize(vectors[i]) % scalars != 0) {
      refuse("input \"{}\" takes {} scalars a run, but got {}", printable(region.name), scalars, vectors[i].size());
    }
    return std::ssize(vectors[i]) / scalars;
  });
}

Tensor conform(Tensor tensor, const TensorType& type) {
  if (is_floating(type.element) && !is_floating(tensor.element)) {
    tensor.floats.assign(tensor.integers.begin(), tensor.integers.end());
    tensor.integers = {};
  } else if (!is_floating(type.element) && is_floating(tensor.element)) {
    tensor.integers.assign(tensor.floats.begin(), tensor.floats.end());
    tensor.floats = {};
  }
  tensor.element = type.element;
  if (!has_run_time_size(type.shape)) tensor.shape = type.shape;
  return tensor;
}

std::vector<Tensor> select_run(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types, int64_t run) {
  std::vector<Tensor> selected;
  selected.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const Tensor& all = inputs[i];
    const int64_t size = element_count(types[i].shape);
    selected.push_back(
        conform({all.element, {}, slice(all.floats, run, size), slice(all.integers, run, size)}, types[i]));
  }
  return selected;
}

std::vector<std::vector<Tensor>> split_runs(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types) {
  std::vector<std::vector<Tensor>> runs(count_runs(inputs, types));
  for (int64_t run = 0; run < std::ssize(runs); ++run) runs[run] = select_run(inputs, types, run);
  return runs;
}

void append_run(Tensor& runs, Tensor next) {
  if (runs == Tensor{}) {
    runs = std::move(next);
    return;
  }
  if (runs.shape.empty()) runs.shape = {1};
  if (!next.shape.empty() &&
      !std::equal(runs.shape.begin() + 1, runs.shape.end(), next.shape.begin() + 1, next.shape.end())) {
    refuse("runs of the shapes {} and {} cannot be joined; keep them apart with Session::run_each",
           to_string(runs.shape), to_string(next.shape));
  }
  runs.shape[0] += next.shape.empty() ? 1 : next.shape[0];
  runs.floats.insert(runs.floats.end(), next.floats.begin(), next.floats.end());
  runs.integers.insert(runs.integers.end(), next.integers.begin(), next.integers.end());
}

Batch zero_inputs(const Artifacts& artifacts) {
  std::vector<Vectors> inputs;
  inputs.reserve(artifacts.inputs.size());
  for (const Region& region : artifacts.inputs) inputs.emplace_back(region.size * artifacts.arch.array_size);
  return inputs;
}

}  // namespace systola
