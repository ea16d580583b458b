#include "compiler/onnx/run_time/integers.h"

#include <algorithm>

#include "compiler/onnx/operators/compose.h"
#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"

namespace systola::onnx_import::run_time {
namespace {

/// Two pads for each axis are the longest list of sizes.
constexpr int64_t kMostElements = 2 * kMaxRank;

bool is_short_list(const TensorType& type) {
  return !is_floating(type.element) && !has_run_time_size(type.shape) && element_count(type.shape) <= kMostElements;
}

Tensor filled(ElementType element, const Shape& shape, int64_t value) {
  return {element, shape, {}, std::vector<int64_t>(element_count(shape), value)};
}

template <typename... Kinds>
bool is_one_of(const Operation& operation) {
  return (std::holds_alternative<Kinds>(operation) || ...);
}

/// What can be told of a short list before the model runs.
struct Partial {
  Tensor values;   ///< with any number where it is unknown
  Tensor unknown;  ///< not zero there
};

/// Evaluates the nodes that lead to a list, and beside them follows which elements are unknown.
class PartialEvaluator {
 public:
  explicit PartialEvaluator(const GraphBuilder& builder) : builder_(builder), graph_(builder.graph()) {}

  Partial evaluate_list(ValueId id) {
    const TensorType& type = graph_.values[id].type;
    if (const Tensor* constant = graph_.constant(id)) return {*constant, filled(ElementType::Int64, type.shape, 0)};
    const Node* node = builder_.producer(id);
    std::optional<Partial> partial = node != nullptr && visits_left_-- > 0 ? evaluate_node(*node, type) : std::nullopt;
    return partial.value_or(Partial{filled(type.element, type.shape, 1), filled(ElementType::Int64, type.shape, 1)});
  }

 private:
  std::optional<Partial> evaluate_node(const Node& node, const TensorType& type) {
    const TensorType marks{"", ElementType::Int64, type.shape};
    Tensor unknown = filled(marks.element, marks.shape, 0);
    if (std::holds_alternative<op::ShapeOf>(node.operation)) {
      const Shape& shape = graph_.shape(node.inputs[0]);
      std::ranges::transform(shape, unknown.integers.begin(), [](int64_t size) { return size == kRunTimeSize; });
      return Partial{{type.element, type.shape, {}, assume_size(shape, 1)}, unknown};
    }
    const bool moves = is_one_of<op::Take, op::Reshape, op::Transpose, op::Concat>(node.operation);
    if ((!moves && !is_one_of<op::Binary, op::Cast, op::Select>(node.operation)) ||
        !std::ranges::all_of(node.inputs, [&](ValueId id) { return is_short_list(graph_.values[id].type); })) {
      return std::nullopt;
    }
    std::vector<Partial> inputs;
    for (const ValueId id : node.inputs) inputs.push_back(evaluate_list(id));
    std::vector<const Tensor*> values;
    std::vector<const Tensor*> unknowns;
    for (const Partial& input : inputs) {
      values.push_back(&input.values);
      unknowns.push_back(&input.unknown);
      if (!moves) unknown = evaluate(op::Binary{BinaryFunction::Max}, {&unknown, &input.unknown}, marks);
    }
    if (moves) unknown = evaluate(node.operation, unknowns, marks);
    try {
      return Partial{evaluate(node.operation, values, type), unknown};
    } catch (const UserError&) {  // a stand-in made a divisor zero
      return std::nullopt;
    }
  }

  const GraphBuilder& builder_;
  const Graph& graph_;
  int visits_left_ = 128;  ///< bounds the time and the recursion; what lies further back is unknown
};

}  // namespace

Integers::Integers(GraphBuilder& builder, ValueId value) : builder_(&builder), id_(value) {
  if (is_floating(builder.element(value))) {
    refuse("its sizes and positions must be integers, not {}", to_string(builder.element(value)));
  }
  if (builder.element(value) != ElementType::Bool) id_ = builder.cast(value, ElementType::Int64);
}

Integers Integers::number(GraphBuilder& builder, int64_t value) {
  return {builder, integer_constant(builder, {}, {value})};
}

std::optional<int64_t> Integers::known() const {
  const Tensor* constant = builder_->graph().constant(id_);
  return constant != nullptr && constant->shape.empty() ? std::optional(constant->integers[0]) : std::nullopt;
}

Integers Integers::unless(const Integers& condition, const Integers& other) const {
  if (const std::optional<int64_t> holds = condition.known()) return *holds != 0 ? other : *this;
  return {*builder_, builder_->add(op::Select{}, {condition.id_, other.id_, id_})};
}

Integers Integers::with(op::BinaryFunction function, const Integers& other) const {
  return {*builder_, builder_->binary(function, id_, other.id_)};
}

Sizes elements_of(GraphBuilder& builder, ValueId list) {
  const int64_t count = element_count(builder.shape(list));
  if (count > kMostElements) refuse("a list of {} sizes is too long for any tensor", count);
  if (count == 0) return {};
  list = builder.reshape(Integers(builder, list).id(), {count});
  const Partial partial = PartialEvaluator(builder).evaluate_list(list);
  Sizes sizes;
  for (int64_t i = 0; i < count; ++i) {
    sizes.push_back(partial.unknown.integers[i] == 0
                        ? Integers::number(builder, partial.values.integers[i])
                        : Integers(builder, builder.reshape(slice(builder, list, 0, i, 1), {})));
  }
  return sizes;
}

ValueId fold_fixed_sizes(GraphBuilder& builder, ValueId x) {
  if (builder.producer(x) == nullptr || !is_short_list(builder.graph().values[x].type)) return x;
  Partial partial = PartialEvaluator(builder).evaluate_list(x);
  const bool fixed = std::ranges::count(partial.unknown.integers, 0) == partial.unknown.size();
  return fixed ? builder.constant(std::move(partial.values)) : x;
}

}  // namespace systola::onnx_import::run_time
