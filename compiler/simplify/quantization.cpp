#include <algorithm>
#include <cmath>

#include "compiler/simplify/rules.h"
#include "graph/shapes.h"

namespace systola {
namespace {

using enum op::BinaryFunction;

/// A Quantize whose scale and zero point are constants, with the Max and Min that may narrow its integers.
struct Quantizer {
  ValueId real = 0;
  ValueId scale = 0;
  ValueId zero = 0;
  int64_t least = 0;
  int64_t greatest = 0;
  bool narrowed = false;
};

/// The bound, if the operation is a Max or a Min of its first input and one integer.
std::optional<int64_t> integer_bound(const Graph& graph, const op::Binary* binary, ValueId second) {
  const Tensor* bound = graph.constant(second);
  if (binary == nullptr || (binary->function != Max && binary->function != Min) || bound == nullptr)
    return std::nullopt;
  return bound->integers.size() == 1 && bound->shape.size() <= 1 ? std::optional(bound->integers[0]) : std::nullopt;
}

/// Finds only quantizers whose rounding may be dropped. With fewer than 7 bits, a network has been trained to use the
/// steps, and gives other answers without them. A lower bound alone is a ReLU, and makes no step coarser.
std::optional<Quantizer> find_fine_quantizer(const Rewriter& rewriter, ValueId id) {
  constexpr int kMostBounds = 4;
  constexpr int64_t kFewestSteps = 126;
  const Graph& graph = rewriter.graph();
  const ElementType element = graph.values[id].type.element;
  if (is_floating(element)) return std::nullopt;
  const Shape& shape = graph.shape(id);
  auto [least, greatest] = integer_range(element);
  for (int i = 0; i < kMostBounds; ++i) {
    const auto* binary = rewriter.produced_by<op::Binary>(id);
    const auto bound = binary != nullptr ? integer_bound(graph, binary, rewriter.operand(id, 1)) : std::nullopt;
    if (!bound) break;
    if (binary->function == Max) least = std::max(least, *bound);
    if (binary->function == Min) greatest = std::min(greatest, *bound);
    id = rewriter.operand(id);
  }
  if (rewriter.produced_by<op::Quantize>(id) == nullptr || graph.shape(id) != shape || rewriter.keeps_rounding(id))
    return std::nullopt;
  const bool capped = greatest < integer_range(in_whole_bytes(element)).second;
  if (capped && (greatest < least || static_cast<uint64_t>(greatest) - least < kFewestSteps)) return std::nullopt;

  const Quantizer found{rewriter.operand(id, 0),
                        rewriter.operand(id, 1),
                        rewriter.operand(id, 2),
                        least,
                        greatest,
                        std::pair(least, greatest) != integer_range(element)};
  const Tensor* scale = graph.constant(found.scale);
  const bool increasing = scale != nullptr && std::ranges::all_of(scale->floats, [](float step) { return step > 0; });
  const bool plain = is_floating(graph.values[found.real].type.element) && graph.constant(found.zero) != nullptr;
  return increasing && plain ? std::optional(found) : std::nullopt;
}

/// The same, with one scale and one zero point for the whole tensor.
std::optional<Quantizer> find_uniform_quantizer(const Rewriter& rewriter, ValueId id) {
  const std::optional<Quantizer> found = find_fine_quantizer(rewriter, id);
  const Graph& graph = rewriter.graph();
  return found && graph.shape(found->scale).empty() && graph.shape(found->zero).empty() ? found : std::nullopt;
}

/// The real values that constant integers stand for.
ValueId real_values(GraphBuilder& builder, ValueId integers, const Quantizer& quantizer) {
  return builder.add(op::Dequantize{}, {integers, quantizer.scale, quantizer.zero});
}

ValueId real_value(GraphBuilder& builder, int64_t integer, const Quantizer& quantizer) {
  return real_values(builder, builder.constant(Tensor{builder.element(quantizer.zero), {}, {}, {integer}}), quantizer);
}

/// The quantizer's input, limited to what its integers can stand for.
ValueId clipped_input(Rewriter& rewriter, const Quantizer& quantizer) {
  GraphBuilder& builder = rewriter.builder();
  const ValueId raised =
      rewriter.emit(op::Binary{Max}, {quantizer.real, real_value(builder, quantizer.least, quantizer)});
  return rewriter.emit(op::Binary{Min}, {raised, real_value(builder, quantizer.greatest, quantizer)});
}

/// Whether each element of the result is an element of an input, chosen in a way that quantizing does not change.
bool only_selects(const Operation& operation) {
  if (const auto* window = std::get_if<op::Window>(&operation)) return window->reduction != op::Reduction::Sum;
  if (const auto* binary = std::get_if<op::Binary>(&operation))
    return binary->function == Max || binary->function == Min;
  return std::holds_alternative<op::Reshape>(operation) || std::holds_alternative<op::Transpose>(operation) ||
         std::holds_alternative<op::Take>(operation) || std::holds_alternative<op::Concat>(operation);
}

/// Whether each element of the result is a weighted mean.
bool only_averages(const op::Window& window) {
  const auto averages = [](const std::vector<op::WindowTap>& taps) {
    double total = 0;
    for (const op::WindowTap& tap : taps) total += tap.weight >= 0 ? tap.weight : INFINITY;
    return std::abs(total - 1) < 1e-5;
  };
  return window.reduction == op::Reduction::Sum && std::ranges::all_of(window.axes, [&](const auto& along) {
           return std::ranges::all_of(along.windows, averages);
         });
}

}  // namespace

Rewritten cancel_quantization(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Dequantize>(node.operation)) return std::nullopt;
  const std::optional<Quantizer> quantizer = find_fine_quantizer(rewriter, node.inputs[0]);
  const Graph& graph = rewriter.graph();
  if (!quantizer || graph.constant(node.inputs[1]) == nullptr || graph.constant(node.inputs[2]) == nullptr) {
    return std::nullopt;
  }
  GraphBuilder& builder = rewriter.builder();
  ValueId x = clipped_input(rewriter, *quantizer);
  // These two do nothing, and are dropped, where both sides have the same scale and zero point.
  x = rewriter.emit(op::Binary{Mul}, {x, builder.binary(Div, node.inputs[1], quantizer->scale)});
  return rewriter.emit(op::Binary{Add},
                       {x, real_values(builder, quantizer->zero, {0, node.inputs[1], node.inputs[2]})});
}

Rewritten delay_quantization(Rewriter& rewriter, const PendingNode& node) {
  const std::optional<Quantizer> first = find_uniform_quantizer(rewriter, node.inputs[0]);
  if (!first || !only_selects(node.operation)) return std::nullopt;
  // A bound stays behind its Quantize, where it tells how many bits there are.
  if (integer_bound(rewriter.graph(), std::get_if<op::Binary>(&node.operation), node.inputs.back()))
    return std::nullopt;
  GraphBuilder& builder = rewriter.builder();
  const auto same = [&](ValueId a, ValueId b) {
    return *rewriter.graph().constant(a) == *rewriter.graph().constant(b);
  };

  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& input : inputs) {
    const std::optional<Quantizer> own = find_uniform_quantizer(rewriter, input);
    if (own && same(own->scale, first->scale) && same(own->zero, first->zero)) {
      input = own->narrowed ? clipped_input(rewriter, *own) : own->real;
    } else if (rewriter.graph().constant(input) != nullptr) {
      input = real_values(builder, input, *first);
    } else {
      return std::nullopt;
    }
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

Rewritten average_before_quantization(Rewriter& rewriter, const PendingNode& node) {
  const auto* window = rewriter.produced_by<op::Window>(node.inputs[0]);
  if (!std::holds_alternative<op::Cast>(node.operation) || window == nullptr) return std::nullopt;
  const ValueId reals = rewriter.operand(node.inputs[0]);
  if (rewriter.produced_by<op::Cast>(reals) == nullptr || !is_floating(rewriter.builder().element(reals)))
    return std::nullopt;
  const std::optional<Quantizer> quantizer = find_uniform_quantizer(rewriter, rewriter.operand(reals));
  if (!quantizer || rewriter.builder().element(quantizer->zero) != node.type.element || !only_averages(*window)) {
    return std::nullopt;
  }
  op::Window average = *window;
  const ValueId clipped = clipped_input(rewriter, *quantizer);
  return rewriter.emit(op::Quantize{},
                       {rewriter.emit(std::move(average), {clipped}), quantizer->scale, quantizer->zero});
}

}  // namespace systola
