#include "compiler/onnx/node_reader.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/onnx/remedies.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

template <typename T>
T required(std::string_view name, const std::optional<T>& value) {
  if (!value) refuse("it needs the attribute '{}'", name);
  return *value;
}

void check_range(std::string_view name, int64_t value, int64_t least) {
  if (value < least || value >= kMaxTensorElements) {
    refuse("'{}' holds {}, but must be from {} to {}", name, value, least, kMaxTensorElements - 1);
  }
}

}  // namespace

NodeReader::NodeReader(GraphBuilder& builder, int64_t opset, std::vector<Operand> inputs, const Attributes& attributes,
                       SubgraphRunner runner)
    : builder_(builder),
      opset_(opset),
      inputs_(std::move(inputs)),
      attributes_(attributes),
      runner_(std::move(runner)),
      inputs_read_(inputs_.size()) {}

bool NodeReader::has_input(size_t index) const {
  return index < inputs_.size() && !std::holds_alternative<std::monostate>(inputs_[index]);
}

bool NodeReader::depends_on_data(size_t first_setting) const {
  const Graph& graph = builder_.graph();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto* value = std::get_if<ValueId>(&inputs_[i]);
    if (value == nullptr) continue;
    if (has_run_time_size(graph.shape(*value)) || (i >= first_setting && graph.constant(*value) == nullptr))
      return true;
  }
  return false;
}

const Operand& NodeReader::operand(size_t index) {
  if (!has_input(index)) refuse("its input {} is missing", index);
  inputs_read_[index] = true;
  return inputs_[index];
}

ValueId NodeReader::input(size_t index) {
  const auto* value = std::get_if<ValueId>(&operand(index));
  if (value == nullptr) refuse("its input {} must be a tensor, not a sequence", index);
  return *value;
}

std::vector<ValueId> NodeReader::inputs() {
  std::vector<ValueId> values = {input(0)};
  for (size_t i = 1; i < inputs_.size(); ++i) values.push_back(input(i));
  return values;
}

Sequence NodeReader::sequence(size_t index) {
  const auto* values = std::get_if<Sequence>(&operand(index));
  if (values == nullptr) refuse("its input {} must be a sequence, not a tensor", index);
  builder_.reserve(std::ssize(*values), sizeof(ValueId));
  return *values;
}

const Tensor& NodeReader::constant(size_t index, std::string_view role) {
  const Tensor* tensor = builder_.graph().constant(input(index));
  if (tensor == nullptr) {
    refuse("its input '{}' ('{}') depends on the model's input, but must be a constant or follow from shapes{}", role,
           printable(builder_.graph().name(input(index))), advise_pinning(builder_, input(index)));
  }
  return *tensor;
}

double NodeReader::constant_scalar(size_t index, std::string_view role) {
  const Tensor& tensor = constant(index, role);
  if (tensor.size() != 1) refuse("its input '{}' must be one number, not {}", role, to_string(tensor.shape));
  return tensor.at(0);
}

Shape NodeReader::constant_integers(size_t index, std::string_view role) {
  const Tensor& tensor = constant(index, role);
  if (is_floating(tensor.element) && tensor.size() > 0) {
    refuse("its input '{}' must hold integers, not {}", role, to_string(tensor.element));
  }
  return tensor.integers;
}

const Attribute* NodeReader::find(std::string_view name) {
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? nullptr : attributes_read_.emplace_back(&found->second);
}

void NodeReader::refuse_kind(std::string_view name) {
  refuse("its attribute '{}' is not of the kind that the operator defines", name);
}

int64_t NodeReader::integer(std::string_view name, std::optional<int64_t> otherwise) {
  const auto* value = attribute<int64_t>(name);
  return value != nullptr ? *value : required(name, otherwise);
}

float NodeReader::real(std::string_view name, std::optional<float> otherwise) {
  const auto* value = attribute<float>(name);
  if (value != nullptr && std::isnan(*value)) refuse("'{}' is NaN", name);
  return value != nullptr ? *value : required(name, otherwise);
}

bool NodeReader::flag(std::string_view name, bool otherwise) {
  const int64_t value = integer(name, otherwise ? 1 : 0);
  if (value != 0 && value != 1) refuse("'{}' is {}, but must be 0 or 1", name, value);
  return value == 1;
}

std::string_view NodeReader::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  const auto* value = attribute<std::string>(name);
  if (value == nullptr || value->empty()) return *choices.begin();
  const auto* found = std::ranges::find(choices, *value);
  if (found == choices.end()) {
    refuse("'{}' is '{}', but must be one of: {}", name, printable(*value),
           join({choices.begin(), choices.end()}, ", "));
  }
  return *found;
}

std::optional<Shape> NodeReader::integers(std::string_view name) {
  const auto* values = attribute<Shape>(name);
  return values != nullptr ? std::optional(*values) : std::nullopt;
}

int NodeReader::axis(std::string_view name, std::optional<int64_t> otherwise, int rank) {
  return resolve_axis(integer(name, otherwise), rank);
}

int64_t NodeReader::count(std::string_view name, std::optional<int64_t> otherwise) {
  const int64_t value = integer(name, otherwise);
  check_range(name, value, 1);
  return value;
}

Shape NodeReader::sizes(std::string_view name, size_t length, int64_t least) {
  Shape values = integers(name).value_or(Shape{});
  if (values.empty()) values.assign(length, least);
  if (values.size() != length) refuse("'{}' is {}, but must have {} entries", name, to_string(values), length);
  for (const int64_t value : values) check_range(name, value, least);
  return values;
}

std::optional<Shape> NodeReader::integers(std::string_view name, size_t index) {
  return has_input(index) ? constant_integers(index, name) : integers(name);
}

std::vector<float> NodeReader::reals(std::string_view name, size_t index) {
  if (has_input(index)) {
    const Tensor& tensor = constant(index, name);
    if (!tensor.integers.empty()) refuse("its input '{}' must be floating-point", name);
    return tensor.floats;
  }
  const auto* values = attribute<std::vector<float>>(name);
  return values != nullptr ? *values : std::vector<float>{};
}

void NodeReader::accept(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) find(name);
}

const SourceGraph& NodeReader::subgraph(std::string_view name) {
  const auto* graph = attribute<std::shared_ptr<const SourceGraph>>(name);
  if (graph == nullptr) refuse("it needs the attribute '{}'", name);
  return **graph;
}

void NodeReader::set_output(size_t index, Operand operand) {
  if (index < outputs_.size()) outputs_[index] = std::move(operand);
}

std::vector<Operand> NodeReader::convert(Operand (*conversion)(NodeReader&), std::vector<bool> wanted) {
  wanted_ = std::move(wanted);
  outputs_.resize(wanted_.size());
  // Before opset 6, a hint on which buffers may be reused.
  if (opset_ < 6) accept({"consumed_inputs"});
  set_output(0, conversion(*this));
  check_all_read();
  return std::move(outputs_);
}

void NodeReader::check_all_read() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (has_input(i) && !inputs_read_[i]) refuse("its input {} is not supported; export the model without it", i);
  }
  for (const auto& [name, value] : attributes_) {
    if (std::ranges::count(attributes_read_, &value) == 0) {
      refuse("its attribute '{}' is not supported; export the model without it", printable(name));
    }
  }
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} does not exist in a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const std::optional<Shape>& axes, int rank) {
  std::vector<int> resolved;
  if (!axes) {
    resolved.resize(rank);
    std::iota(resolved.begin(), resolved.end(), 0);
    return resolved;
  }
  for (const int64_t given : *axes) {
    const int axis = resolve_axis(given, rank);
    if (llvm::is_contained(resolved, axis)) refuse("axis {} is named twice", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

}  // namespace systola::onnx_import
