#include "compiler/quantize/ranges/bounds.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <optional>

#include "graph/graph.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

constexpr Bounds kAny;
/// No curve that dips below zero, as SiLU does, goes deeper than HardSwish.
constexpr double kDeepestDip = -0.375;

Bounds spanning(std::initializer_list<double> values, bool is_tight = false) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return kAny;
  const auto [low, high] = std::minmax(values);
  return {std::clamp(low, kAny.low, kAny.high), std::clamp(high, kAny.low, kAny.high), is_tight};
}

Bounds either(const Bounds& a, const Bounds& b) {
  return spanning({a.low, a.high, b.low, b.high}, a.is_tight && b.is_tight);
}

/// For a function that has its extremes at the corners.
template <typename Function>
Bounds at_corners(const Bounds& a, const Bounds& b, Function function) {
  return spanning({function(a.low, b.low), function(a.low, b.high), function(a.high, b.low), function(a.high, b.high)},
                  a.is_tight && b.is_tight);
}

Bounds loose(const Bounds& bounds) { return {bounds.low, bounds.high}; }

/// Pictures and sounds fill their types. Wider integers count or index, and fill nothing.
Bounds bounds_of(ElementType element) {
  switch (element) {
    case ElementType::Bool: return {0, 1};
    case ElementType::Uint8: return {0, 255, true};
    case ElementType::Int8: return {-128, 127, true};
    case ElementType::Uint16: return {0, 65535, true};
    case ElementType::Int16: return {-32768, 32767, true};
    default: return kAny;
  }
}

Bounds bounds_of(const Tensor& constant) {
  if (constant.size() == 0) return {0, 0, true};
  Bounds bounds = spanning({constant.at(0)}, true);
  for (int64_t i = 1; i < constant.size(); ++i) bounds = either(bounds, spanning({constant.at(i)}, true));
  return bounds;
}

class IntervalAnalysis {
 public:
  IntervalAnalysis(const Graph& graph, const std::vector<Bounds>& inputs)
      : graph_(graph), bounds_(graph.values.size()), producers_(graph.values.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) bounds_[graph.inputs[i]] = inputs[i];
    for (const Node& node : graph.nodes) {
      producers_[node.result] = &node;
      const Bounds found = std::visit([&](const auto& operation) { return after(operation, node); }, node.operation);
      bounds_[node.result] = within_type(found, node);
    }
  }

  /// Constants are scanned only when asked for, which spares the weights.
  Bounds at(ValueId id) {
    std::optional<Bounds>& bounds = bounds_[id];
    if (!bounds) bounds = graph_.constant(id) != nullptr ? bounds_of(*graph_.constant(id)) : kAny;
    return *bounds;
  }

 private:
  /// An integer that leaves its type wraps or saturates, and can then be anywhere in it.
  Bounds within_type(const Bounds& bounds, const Node& node) const {
    const ElementType element = graph_.values[node.result].type.element;
    if (is_floating(element)) return bounds;
    const Bounds type = bounds_of(element);
    if (bounds.low >= type.low && bounds.high <= type.high && element != ElementType::Bool) {
      return {std::floor(bounds.low), std::ceil(bounds.high), bounds.is_tight};
    }
    return std::holds_alternative<op::Quantize>(node.operation) ? type : loose(type);
  }

  Bounds after(const auto&, const Node&) { return kAny; }
  Bounds after(const op::Reshape&, const Node& node) { return at(node.inputs[0]); }
  Bounds after(const op::Transpose&, const Node& node) { return at(node.inputs[0]); }
  Bounds after(const op::Cast&, const Node& node) { return at(node.inputs[0]); }
  Bounds after(const op::Lookup&, const Node& node) { return at(node.inputs[0]); }
  Bounds after(const op::Softmax& softmax, const Node&) { return softmax.logarithmic ? kAny : Bounds{0, 1}; }

  /// One side is often a mask's huge number, which says nothing of the other.
  Bounds after(const op::Select&, const Node& node) { return loose(either(at(node.inputs[1]), at(node.inputs[2]))); }

  Bounds after(const op::Take& take, const Node& node) {
    const Bounds x = at(node.inputs[0]);
    return std::ranges::count(take.indices, -1) == 0 ? x : either(x, spanning({take.fill}, take.fill == 0));
  }

  Bounds after(const op::Concat&, const Node& node) {
    Bounds bounds = at(node.inputs[0]);
    for (const ValueId input : node.inputs) bounds = either(bounds, at(input));
    return bounds;
  }

  Bounds after(const op::Dequantize&, const Node& node) {
    const Bounds centred = at_corners(at(node.inputs[0]), at(node.inputs[2]), std::minus());
    return at_corners(centred, at(node.inputs[1]), std::multiplies());
  }

  Bounds after(const op::Window& window, const Node& node) {
    Bounds x = at(node.inputs[0]);
    if (window.reduction != op::Reduction::Sum) return x;
    for (const op::AxisWindows& axis : window.axes) {
      Bounds sums{0, 0, x.is_tight};
      for (const std::vector<op::WindowTap>& taps : axis.windows) {
        double positive = 0;
        double negative = 0;
        for (const op::WindowTap& tap : taps) (tap.weight > 0 ? positive : negative) += tap.weight;
        const bool is_average = positive - negative < 2;
        sums = either(
            sums, spanning({positive * x.low + negative * x.high, positive * x.high + negative * x.low}, is_average));
      }
      x = sums;
    }
    return x;
  }

  Bounds after(const op::Unary& unary, const Node& node) {
    using enum UnaryFunction;
    const Bounds x = at(node.inputs[0]);
    const auto image = [&](double value) -> double { return evaluate(unary, static_cast<float>(value)); };
    // This suits a function that turns at zero, or never.
    const Bounds ends = spanning({image(x.low), image(x.high), image(std::clamp(0.0, x.low, x.high))});
    switch (unary.function) {
      case Clip:
      case LeakyRelu:
      case Abs:
      case Floor:
      case Ceil:
      case Round: return {ends.low, ends.high, x.is_tight};
      case HardSigmoid:
      case Sigmoid:
      case Tanh:
      case Softplus:
      case Elu:
      case Exp:
      case Log:
      case Sqrt:
      case Erf:
      case Sign:
      case Atan: return ends;
      case HardSwish:
      case Silu:
      case Mish:
      case Gelu:
      case GeluTanh: return either(ends, {kDeepestDip, 0});
      case Sin:
      case Cos: return {-1, 1};
      default: return kAny;
    }
  }

  Bounds after(const op::Binary& binary, const Node& node) {
    const Bounds a = at(node.inputs[0]);
    const Bounds b = at(node.inputs[1]);
    // Two tensors seldom reach their bounds together.
    const auto unless_both_vary = [&](const Bounds& bounds) {
      const bool both_vary = graph_.constant(node.inputs[0]) == nullptr && graph_.constant(node.inputs[1]) == nullptr;
      return both_vary ? loose(bounds) : bounds;
    };
    switch (binary.function) {
      case BinaryFunction::Add: return at_corners(a, b, std::plus());
      case BinaryFunction::Sub: return at_corners(a, b, std::minus());
      case BinaryFunction::Min: return at_corners(a, b, [](double x, double y) { return std::min(x, y); });
      case BinaryFunction::Max: return at_corners(a, b, [](double x, double y) { return std::max(x, y); });
      case BinaryFunction::Mul: return unless_both_vary(at_corners(a, b, std::multiplies()));
      case BinaryFunction::Div:
        if (const std::optional<double> most = normalised_bound(node.inputs[0], node.inputs[1])) return {-*most, *most};
        return b.low > 0 || b.high < 0 ? unless_both_vary(at_corners(a, b, std::divides())) : kAny;
      default: return kAny;
    }
  }

  template <typename Kind>
  const Kind* made_by(ValueId id) const {
    return producers_[id] == nullptr ? nullptr : std::get_if<Kind>(&producers_[id]->operation);
  }

  bool is(ValueId id, BinaryFunction function) const {
    const auto* binary = made_by<op::Binary>(id);
    return binary != nullptr && binary->function == function;
  }

  bool is(ValueId id, UnaryFunction function) const {
    const auto* unary = made_by<op::Unary>(id);
    return unary != nullptr && unary->function == function;
  }

  ValueId operand(ValueId id, size_t index = 0) const { return producers_[id]->inputs[index]; }

  bool is_power(ValueId id, double exponent) {
    return is(id, BinaryFunction::Pow) && at(operand(id, 1)).low == exponent && at(operand(id, 1)).high == exponent;
  }

  /// Looks through what keeps a divisor from zero, since that only raises it.
  ValueId unguarded(ValueId id) {
    const bool adds = is(id, BinaryFunction::Add) && at(operand(id, 1)).low >= 0;
    const bool raises = is(id, UnaryFunction::Clip) && std::isinf(made_by<op::Unary>(id)->beta);
    return adds || raises || is(id, BinaryFunction::Max) ? operand(id) : id;
  }

  /// x / sqrt(sum(w * x^2)) is at most 1 / sqrt(w), since x is among the terms. Layer, instance, group, RMS and L2
  /// normalisation all have this form.
  std::optional<double> normalised_bound(ValueId x, ValueId divisor) {
    const ValueId root = unguarded(divisor);
    if (!is(root, UnaryFunction::Sqrt) && !is_power(root, 0.5)) return std::nullopt;
    const ValueId sum = unguarded(operand(root));
    const auto* window = made_by<op::Window>(sum);
    if (window == nullptr || window->reduction != op::Reduction::Sum) return std::nullopt;
    const ValueId square = operand(sum);
    const bool is_square = is_power(square, 2) || (is(square, BinaryFunction::Mul) && operand(square, 1) == x);
    if (!is_square || operand(square) != x) return std::nullopt;
    double weight = 1;
    for (const op::AxisWindows& axis : window->axes) {
      if (axis.windows.size() != 1) return std::nullopt;
      std::vector<double> weights(graph_.shape(square)[axis.axis]);
      for (const op::WindowTap& tap : axis.windows[0]) weights[tap.index] += tap.weight;
      if (weights.empty() || std::ranges::min(weights) <= 0) return std::nullopt;
      weight *= std::ranges::min(weights);
    }
    return 1 / std::sqrt(weight);
  }

  const Graph& graph_;
  std::vector<std::optional<Bounds>> bounds_;
  std::vector<const Node*> producers_;
};

}  // namespace

BoundsTracker::BoundsTracker(const std::vector<TensorType>& model_inputs) {
  for (const TensorType& input : model_inputs) known_[input.name] = bounds_of(input.element);
}

std::vector<Bounds> BoundsTracker::follow(const Graph& step) {
  std::vector<Bounds> inputs;
  inputs.reserve(step.inputs.size());
  for (const ValueId input : step.inputs) inputs.push_back(known_[step.name(input)]);
  IntervalAnalysis analysis(step, inputs);
  for (const ValueId output : step.outputs) known_[step.name(output)] = analysis.at(output);
  return inputs;
}

}  // namespace systola
