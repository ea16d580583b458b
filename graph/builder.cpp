#include "graph/builder.h"

#include <algorithm>
#include <limits>

#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// About how many elements an operation reads. A double holds any product of sizes.
double count_steps(const Operation& operation, const std::vector<const Tensor*>& inputs, const Shape& result) {
  const auto size = [](const Shape& shape) { return static_cast<double>(element_count(shape)); };
  const auto length = [](const Shape& shape, size_t axis) { return std::max(static_cast<double>(shape[axis]), 1.0); };
  const Shape& first = inputs[0]->shape;
  if (std::holds_alternative<op::MatMul>(operation)) return size(result) * length(first, first.size() - 1);
  if (std::holds_alternative<op::Conv>(operation)) return size(result) * size(inputs[1]->shape) / length(result, 1);
  if (std::holds_alternative<op::SelectBoxes>(operation)) return size(inputs[1]->shape) * length(first, 1);
  double steps = size(first) + size(result);
  if (const auto* window = std::get_if<op::Window>(&operation)) {
    for (const auto& [axis, windows] : window->axes) {
      const double lines = std::max(size(first) / length(first, axis), size(result) / length(result, axis));
      for (const auto& taps : windows) steps += lines * static_cast<double>(taps.size());
    }
  }
  return steps;
}

}  // namespace

ValueId GraphBuilder::input(const std::string& name, Shape shape, ElementType element) {
  check_shape(shape);
  const ValueId id = add_value({name, element, std::move(shape)}, nullptr);
  graph_.inputs.push_back(id);
  is_port_[id] = true;
  return id;
}

ValueId GraphBuilder::constant(Tensor tensor) { return constant(std::make_shared<const Tensor>(std::move(tensor))); }

ValueId GraphBuilder::constant(std::shared_ptr<const Tensor> tensor) {
  check_shape(tensor->shape);
  SYSTOLA_CHECK(tensor->size() == std::ssize(tensor->floats) + std::ssize(tensor->integers),
                "a constant of shape {} has another number of values", to_string(tensor->shape));
  TensorType type{name_.empty() ? "constant" : name_ + "/constant", tensor->element, tensor->shape};
  return add_value(std::move(type), std::move(tensor));
}

ValueId GraphBuilder::constant(Shape shape, std::vector<float> values) {
  return constant(Tensor{ElementType::Float32, std::move(shape), std::move(values), {}});
}

ValueId GraphBuilder::add(Operation operation, std::vector<ValueId> inputs, const TensorType& stated) {
  TensorType type = infer_result(graph_, operation, inputs, stated);
  if (std::ranges::all_of(inputs, [&](ValueId input) { return graph_.constant(input) != nullptr; })) {
    return fold(std::move(operation), std::move(inputs), type);
  }
  if (element_count(type.shape) == 0 && !has_run_time_size(type.shape))
    return constant(Tensor{type.element, type.shape, {}, {}});

  const std::string kind = operation_name(operation);
  type.name = name_.empty() ? kind : name_ + "/" + kind;
  const ValueId result = add_value(std::move(type), nullptr);
  producers_[result] = static_cast<int>(graph_.nodes.size());
  graph_.nodes.push_back({name_.empty() ? graph_.name(result) : name_, origin_.empty() ? kind : origin_,
                          std::move(operation), std::move(inputs), result});
  return result;
}

Shape GraphBuilder::shape(ValueId id) const {
  if (has_run_time_size(graph_.shape(id))) {
    refuse(
        "it needs fixed sizes, but '{}' has the shape {}, where -1 depends on the data; pad that tensor to a fixed "
        "size",
        printable(graph_.name(id)), to_string(graph_.shape(id)));
  }
  return graph_.shape(id);
}

ValueId GraphBuilder::conv(op::Conv conv, std::vector<ValueId> inputs, Shape pads_after) {
  TensorType stated{"", ElementType::Float32, shape(inputs.at(0))};
  const Shape kernel = shape(inputs.at(1));
  const size_t axes = std::max<size_t>(stated.shape.size(), 2) - 2;
  if (conv.strides.empty()) conv.strides.assign(axes, 1);
  if (conv.dilations.empty()) conv.dilations.assign(axes, 1);
  if (conv.pads_before.empty()) conv.pads_before.assign(axes, 0);
  pads_after.resize(axes);
  infer_result(graph_, conv, inputs, {"", stated.element, Shape(stated.shape.size(), 1)});  // checks the attributes

  for (size_t i = 0; i < axes; ++i) {
    int64_t& size = stated.shape[i + 2];
    const int64_t span = (kernel[i + 2] - 1) * conv.dilations[i] + 1;
    const int64_t pads = conv.pads_before[i] + pads_after[i];
    if (conv.transposed ? (size - 1) * conv.strides[i] + span <= pads : size + pads < span) {
      refuse("nothing is left of an axis of size {} under a kernel that spans {} with padding {}", size, span, pads);
    }
    size = conv.transposed ? (size - 1) * conv.strides[i] + span - pads : (size + pads - span) / conv.strides[i] + 1;
  }
  return add(std::move(conv), std::move(inputs), stated);
}

ValueId GraphBuilder::unary(op::UnaryFunction function, ValueId x, float alpha, float beta) {
  return add(op::Unary{function, alpha, beta}, {x});
}

ValueId GraphBuilder::relu(ValueId x) {
  return unary(op::UnaryFunction::Clip, x, 0, std::numeric_limits<float>::infinity());
}

ValueId GraphBuilder::binary(op::BinaryFunction function, ValueId left, ValueId right) {
  return add(op::Binary{function}, {left, right});
}

ValueId GraphBuilder::reshape(ValueId x, Shape shape) {
  return shape == graph_.shape(x) ? x : add(op::Reshape{}, {x}, {"", element(x), std::move(shape)});
}

ValueId GraphBuilder::transpose(ValueId x, std::vector<int> permutation) {
  const bool moves_nothing = std::ranges::is_sorted(permutation);
  const op::Transpose operation{std::move(permutation)};
  infer_result(graph_, operation, {x}, {});  // checks the permutation
  return moves_nothing ? x : add(operation, {x});
}

ValueId GraphBuilder::cast(ValueId x, ElementType element) {
  return element == this->element(x) ? x : add(op::Cast{}, {x}, {"", element, {}});
}

void GraphBuilder::output(ValueId x, const std::string& name, std::optional<ElementType> element) {
  const ElementType wanted = in_whole_bytes(element.value_or(this->element(x)));
  if (graph_.constant(x) != nullptr || !is_floating(wanted)) x = cast(x, wanted);
  if (is_port_[x]) {
    const Operation copy = has_run_time_size(graph_.shape(x)) ? Operation(op::Concat{}) : op::Reshape{};
    x = graph_.constant(x) != nullptr ? constant(graph_.values[x].constant) : add(copy, {x}, graph_.values[x].type);
  }
  graph_.values[x].type.element = wanted;
  if (!name.empty()) {
    // An output's name is a promise to the user, so a value inside the graph gives way.
    const auto holder = named_.find(name);
    if (holder != named_.end() && !is_port_[holder->second]) rename(holder->second, name + "/inner");
    rename(x, name);
  }
  is_port_[x] = true;
  graph_.outputs.push_back(x);
}

void GraphBuilder::reserve(int64_t count, int64_t bytes_each) {
  if (count > (kMaxDerivedBytes - derived_bytes_) / std::max<int64_t>(bytes_each, 1)) {
    refuse("the constants and index tables that the model computes pass the limit of {} MiB", kMaxDerivedBytes >> 20);
  }
  derived_bytes_ += count * bytes_each;
}

ValueId GraphBuilder::fold(Operation operation, std::vector<ValueId> inputs, const TensorType& type) {
  if (const std::optional<ValueId> earlier = folded_.find(operation, inputs, type)) return *earlier;
  std::vector<const Tensor*> constants(inputs.size());
  std::ranges::transform(inputs, constants.begin(), [&](ValueId input) { return graph_.constant(input); });
  // What selects from its inputs gives at most one position for each element of the largest.
  const int64_t largest = std::ranges::max(constants, {}, &Tensor::size)->size();
  const Shape bound = assume_size(type.shape, largest);
  reserve(element_count(bound), is_floating(type.element) ? sizeof(float) : sizeof(int64_t));
  const double steps = count_steps(operation, constants, bound);
  if (steps > static_cast<double>(kMaxFoldingSteps - folding_steps_)) {
    refuse("folding the model's constants passes the limit of {} steps; store their values instead", kMaxFoldingSteps);
  }
  folding_steps_ += static_cast<int64_t>(steps);
  const ValueId result = constant(evaluate(operation, constants, type));
  folded_.insert(std::move(operation), std::move(inputs), type, result);
  return result;
}

void GraphBuilder::label(std::string name, std::string origin) {
  name_ = std::move(name);
  origin_ = std::move(origin);
}

void GraphBuilder::rename(ValueId id, const std::string& name) {
  named_.erase(graph_.name(id));
  graph_.values[id].type.name = unique_name(name, id);
}

ValueId GraphBuilder::add_value(TensorType type, std::shared_ptr<const Tensor> constant) {
  constexpr int64_t kNodeBytes = 512;  // a value and its node, apart from the copies of their names
  reserve(1, kNodeBytes + 3 * std::ssize(type.name));
  const auto id = static_cast<ValueId>(graph_.values.size());
  type.name = unique_name(type.name, id);
  graph_.values.push_back({std::move(type), std::move(constant)});
  is_port_.push_back(false);
  producers_.push_back(-1);
  return id;
}

std::string GraphBuilder::unique_name(const std::string& wanted, ValueId id) {
  std::string name = wanted;
  while (!named_.emplace(name, id).second) name += fmt::format(".{}", id);
  return name;
}

}  // namespace systola
