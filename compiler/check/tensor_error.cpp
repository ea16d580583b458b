#include "compiler/check/tensor_error.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <limits>

#include "compiler/partition/stages.h"
#include "graph/inference/producers.h"
#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"

namespace systola {
namespace {

/// Parts whose RMS differ by less than this factor are judged as one.
constexpr double kAlikeFactor = 8;
constexpr double kLargestErrorShare = 0.4;
/// A map of probabilities that are all next to zero is judged as if one reached this.
constexpr double kLeastProbability = 0.1;

bool gives_probabilities(const Node* node) {
  if (node == nullptr) return false;
  if (const auto* softmax = std::get_if<op::Softmax>(&node->operation)) return !softmax->logarithmic;
  const auto* unary = std::get_if<op::Unary>(&node->operation);
  return unary != nullptr && unary->function == op::UnaryFunction::Sigmoid;
}

}  // namespace

TensorError::TensorError(const Graph& graph, ValueId id) : is_floating_(is_floating(graph.values[id].type.element)) {
  find_parts(graph, id);
}

/// Numbers the tensors that the value was joined from, and sends those numbers through the nodes that joined them.
void TensorError::find_parts(const Graph& graph, ValueId id) {
  const std::vector<const Node*> producers = find_producers(graph);
  const auto computed_input = [&](const Node& node) {
    return node.inputs[graph.constant(node.inputs[0]) != nullptr ? node.inputs.size() - 1 : 0];
  };
  const auto passes_parts = [&](const Node& node) {
    if (has_run_time_size(graph, node)) return false;
    return only_moves(node) || (maps_each_element(graph, node) && !gives_probabilities(&node) &&
                                graph.shape(computed_input(node)) == graph.shape(node.result));
  };
  Marks is_needed(graph.values.size());
  is_needed[id] = true;
  std::vector<const Node*> joining;
  for (const Node& node : llvm::reverse(graph.nodes)) {
    if (!is_needed[node.result] || !passes_parts(node)) continue;
    joining.push_back(&node);
    for (const ValueId input : node.inputs) is_needed[input] = true;
  }

  // Without a Concat there is one part, and each of many slices of a tensor need not number the whole of it.
  if (llvm::none_of(joining, [](const Node* node) { return std::holds_alternative<op::Concat>(node->operation); })) {
    const ValueId source = joining.empty() ? id : computed_input(*joining.back());
    parts_.push_back({graph.name(source), gives_probabilities(producers[source])});
    return;
  }

  llvm::DenseMap<ValueId, Tensor> numbers;
  const auto number = [&](ValueId source) {
    if (numbers.count(source) != 0) return;
    const Shape shape = assume_size(graph.shape(source), 0);
    numbers[source] = {ElementType::Float32, shape,
                       std::vector(element_count(shape), static_cast<float>(parts_.size()))};
    parts_.push_back({graph.name(source), gives_probabilities(producers[source])});
  };
  for (const Node* node : llvm::reverse(joining)) {
    if (!only_moves(*node)) {
      number(computed_input(*node));
      numbers[node->result] = Tensor(numbers.lookup(computed_input(*node)));
      continue;
    }
    llvm::for_each(node->inputs, number);
    std::vector<const Tensor*> operands;
    for (const ValueId input : node->inputs) operands.push_back(&numbers.find(input)->second);
    Operation operation = node->operation;
    if (auto* take = std::get_if<op::Take>(&operation)) take->fill = 0;
    Tensor moved = evaluate(operation, operands, {"", ElementType::Float32, graph.shape(node->result)});
    numbers[node->result] = std::move(moved);
  }
  number(id);
  if (parts_.size() > 1) part_of_ = std::move(numbers[id].floats);
}

void TensorError::add(const Tensor& expected, const Tensor& found) {
  if (expected.size() != found.size()) {
    parts_[0].merge({.count = 1,
                     .squared_errors = std::numeric_limits<double>::infinity(),
                     .largest_error = std::numeric_limits<double>::infinity()});
    return;
  }
  for (int64_t i = 0, size = expected.size(); i < size; ++i) {
    Sums& sums = parts_[part_of_.empty() ? 0 : static_cast<size_t>(part_of_[i])];
    const double right = expected.at(i);
    if (std::isnan(right)) continue;
    double error = right == found.at(i) ? 0 : std::abs(found.at(i) - right);
    if (std::isnan(error)) error = std::numeric_limits<double>::infinity();
    ++sums.count;
    sums.squared_errors += is_floating_ ? error * error : std::min(error, 1.0);
    sums.largest_error = std::max(sums.largest_error, error);
    if (std::isinf(right)) continue;
    sums.squares += right * right;
    sums.peak = std::max(sums.peak, std::abs(right));
  }
}

std::vector<TensorError::Sums> TensorError::groups(std::vector<size_t>& group_of) const {
  std::vector<size_t> order;
  for (size_t index = 0; index < parts_.size(); ++index) {
    if (parts_[index].count > 0) order.push_back(index);
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return parts_[index].rms(); });
  group_of.assign(parts_.size(), 0);
  std::vector<Sums> groups;
  double loudest = 0;
  for (const size_t index : order) {
    const Sums& part = parts_[index];
    // A part that is all zeros has no size of its own to be judged by.
    if (!groups.empty() && (!is_floating_ || part.peak == 0 || part.rms() * kAlikeFactor >= loudest)) {
      groups.back().merge(part);
    } else {
      groups.push_back(part);
      loudest = part.rms();
    }
    group_of[index] = groups.size() - 1;
  }
  return groups;
}

std::vector<PartError> TensorError::parts() const {
  std::vector<size_t> group_of;
  const std::vector<Sums> all = groups(group_of);
  std::vector<PartError> errors;
  for (const Sums& group : all) {
    const double error = is_floating_ ? group.error() : group.squared_errors / static_cast<double>(group.count);
    const bool has_rms = is_floating_ && !group.is_probability && group.squares > 0;
    errors.push_back({error, all.size() > 1 ? group.name : "",
                      std::max(error, has_rms ? std::sqrt(group.squared_errors / group.squares) : 0)});
  }
  return errors;
}

std::vector<float> TensorError::element_weights(int64_t size) const {
  std::vector<size_t> group_of;
  std::vector<float> of_groups;
  for (const Sums& group : groups(group_of)) {
    const double squares = std::max(group.squares, group.is_probability ? kLeastProbability * kLeastProbability : 0);
    of_groups.push_back(static_cast<float>(1 / std::sqrt(squares > 0 ? squares : static_cast<double>(group.count))));
  }
  std::vector<float> weights(size);
  for (int64_t i = 0; i < size && !of_groups.empty(); ++i) {
    weights[i] = of_groups[group_of[part_of_.empty() ? 0 : static_cast<size_t>(part_of_[i])]];
  }
  return weights;
}

PartError TensorError::worst() const {
  PartError worst;
  for (const PartError& part : parts()) {
    if (part.error > worst.error) worst = part;
  }
  return worst;
}

void TensorError::Sums::merge(const Sums& other) {
  is_probability |= other.is_probability;
  count += other.count;
  squares += other.squares;
  squared_errors += other.squared_errors;
  peak = std::max(peak, other.peak);
  largest_error = std::max(largest_error, other.largest_error);
}

double TensorError::Sums::rms() const { return std::sqrt(squares / static_cast<double>(count)); }

double TensorError::Sums::error() const {
  if (peak == 0) return largest_error;
  const double at_worst = largest_error / std::max(peak, is_probability ? kLeastProbability : 0);
  return std::max(std::min(std::sqrt(squared_errors / squares), at_worst), kLargestErrorShare * at_worst);
}

}  // namespace systola
