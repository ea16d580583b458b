#include <algorithm>

#include "compiler/simplify/rules.h"
#include "graph/shapes.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// The operands of a Quantize whose scale and zero point are constants.
struct Quantizer {
  ValueId real = 0;
  ValueId scale = 0;
  ValueId zero = 0;
};

std::optional<Quantizer> find_quantizer(const Rewriter& rewriter, ValueId id) {
  if (rewriter.produced_by<op::Quantize>(id) == nullptr) return std::nullopt;
  const Graph& graph = rewriter.graph();
  const Quantizer found{rewriter.operand(id, 0), rewriter.operand(id, 1), rewriter.operand(id, 2)};
  const Tensor* scale = graph.constant(found.scale);
  const bool increasing = scale != nullptr && std::ranges::all_of(scale->floats, [](float step) { return step > 0; });
  const bool plain = is_floating(graph.values[found.real].type.element) && graph.constant(found.zero) != nullptr;
  return increasing && plain ? std::optional(found) : std::nullopt;
}

/// The real values that constant integers stand for.
ValueId real_values(GraphBuilder& builder, ValueId integers, const Quantizer& quantizer) {
  return builder.add(op::Dequantize{}, {integers, quantizer.scale, quantizer.zero});
}

ValueId real_value(GraphBuilder& builder, int64_t integer, const Quantizer& quantizer) {
  return real_values(builder, builder.constant(Tensor{builder.element(quantizer.zero), {}, {}, {integer}}), quantizer);
}

/// Whether each element of the result is an element of an input, chosen in a way that quantizing does not change.
bool only_selects(const Operation& operation) {
  if (const auto* window = std::get_if<op::Window>(&operation)) return window->reduction != op::Reduction::Sum;
  if (const auto* binary = std::get_if<op::Binary>(&operation))
    return binary->function == Max || binary->function == Min;
  return std::holds_alternative<op::Reshape>(operation) || std::holds_alternative<op::Transpose>(operation) ||
         std::holds_alternative<op::Take>(operation) || std::holds_alternative<op::Concat>(operation);
}

}  // namespace

Rewritten cancel_quantization(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Dequantize>(node.operation)) return std::nullopt;
  const std::optional<Quantizer> quantizer = find_quantizer(rewriter, node.inputs[0]);
  const Graph& graph = rewriter.graph();
  if (!quantizer || graph.constant(node.inputs[1]) == nullptr || graph.constant(node.inputs[2]) == nullptr) {
    return std::nullopt;
  }
  GraphBuilder& builder = rewriter.builder();
  const auto [least, greatest] = integer_range(builder.element(quantizer->zero));
  ValueId x = rewriter.emit(op::Binary{Max}, {quantizer->real, real_value(builder, least, *quantizer)});
  x = rewriter.emit(op::Binary{Min}, {x, real_value(builder, greatest, *quantizer)});
  // These two do nothing, and are dropped, where both sides have the same scale and zero point.
  x = rewriter.emit(op::Binary{Mul}, {x, builder.binary(Div, node.inputs[1], quantizer->scale)});
  return rewriter.emit(op::Binary{Add},
                       {x, real_values(builder, quantizer->zero, {0, node.inputs[1], node.inputs[2]})});
}

Rewritten delay_quantization(Rewriter& rewriter, const PendingNode& node) {
  const std::optional<Quantizer> first = find_quantizer(rewriter, node.inputs[0]);
  if (!first || !only_selects(node.operation)) return std::nullopt;
  GraphBuilder& builder = rewriter.builder();
  if (!builder.shape(first->scale).empty() || !builder.shape(first->zero).empty()) return std::nullopt;
  const auto same = [&](ValueId a, ValueId b) {
    return *rewriter.graph().constant(a) == *rewriter.graph().constant(b);
  };

  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& input : inputs) {
    const std::optional<Quantizer> own = find_quantizer(rewriter, input);
    const bool alike = own && same(own->scale, first->scale) && same(own->zero, first->zero);
    if (!alike && rewriter.graph().constant(input) == nullptr) return std::nullopt;
    input = alike ? own->real : real_values(builder, input, *first);
  }
  Operation operation = node.operation;
  if (auto* take = std::get_if<op::Take>(&operation)) {
    const ValueId zero = builder.cast(first->zero, ElementType::Float32);
    take->fill =
        (take->fill - rewriter.graph().constant(zero)->floats[0]) * rewriter.graph().constant(first->scale)->floats[0];
  }
  const ValueId moved = rewriter.emit(std::move(operation), inputs, node.type);
  return rewriter.emit(op::Quantize{}, {moved, first->scale, first->zero});
}

}  // namespace systola
