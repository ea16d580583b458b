#include <algorithm>
#include <limits>

#include "compiler/simplify/rules.h"
#include "graph/macs.h"

namespace systola {
namespace {

struct Padding {
  ValueId source = 0;
  int axis = 0;
  int64_t before = 0;
  float fill = 0;
};

/// Recognises a Take that keeps a whole axis in order, with fill before or after it.
std::optional<Padding> find_padding(const Rewriter& rewriter, ValueId id) {
  const auto* take = rewriter.produced_by<op::Take>(id);
  if (take == nullptr) return std::nullopt;
  const ValueId source = rewriter.operand(id);
  const int64_t size = rewriter.graph().shape(source)[take->axis];
  const int64_t before = std::ranges::find(take->indices, 0) - take->indices.begin();
  if (before + size > std::ssize(take->indices)) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(take->indices); ++i) {
    if (take->indices[i] != (i >= before && i < before + size ? i - before : -1)) return std::nullopt;
  }
  return Padding{source, take->axis, before, take->fill};
}

/// The paddings that lead to a value, the last first, at most one for each axis.
std::vector<Padding> find_paddings(const Rewriter& rewriter, ValueId id) {
  std::vector<Padding> paddings;
  while (const std::optional<Padding> padding = find_padding(rewriter, id)) {
    if (std::ranges::count(paddings, padding->axis, &Padding::axis) > 0) break;
    paddings.push_back(*padding);
    id = padding->source;
  }
  return paddings;
}

bool absorb(op::Conv& conv, const Padding& padding) {
  if (conv.transposed || padding.axis < 2 || padding.fill != 0) return false;
  conv.pads_before[padding.axis - 2] += padding.before;
  return true;
}

/// `least` is a bound below every element of the unpadded tensor.
bool absorb(op::Window& window, const Padding& padding, int64_t size, float least) {
  const bool sums = window.reduction == op::Reduction::Sum;
  const bool neutral = sums ? padding.fill == 0 : window.reduction == op::Reduction::Max && padding.fill <= least;
  const auto along = std::ranges::find(window.axes, padding.axis, &op::AxisWindows::axis);
  if (!neutral || along == window.axes.end()) return false;
  auto windows = along->windows;
  for (auto& taps : windows) {
    for (op::WindowTap& tap : taps) tap.index -= padding.before;
    std::erase_if(taps, [&](const op::WindowTap& tap) { return tap.index < 0 || tap.index >= size; });
    if (taps.empty() && !sums) return false;
  }
  along->windows = std::move(windows);
  return true;
}

/// A bound below every element of the value that the paddings lead to, once the first `dropped` are taken off.
float lower_bound(const Rewriter& rewriter, const std::vector<Padding>& paddings, size_t dropped) {
  ValueId source = paddings.back().source;
  if (rewriter.produced_by<op::Transpose>(source) != nullptr) source = rewriter.operand(source);
  const auto* clip = rewriter.produced_by<op::Unary>(source);
  constexpr float lowest = std::numeric_limits<float>::lowest();
  float least = clip != nullptr && clip->function == op::UnaryFunction::Clip ? clip->alpha : lowest;
  for (size_t i = dropped; i < paddings.size(); ++i) least = std::min(least, paddings[i].fill);
  return std::max(least, lowest);
}

}  // namespace

Rewritten fold_padding(Rewriter& rewriter, const PendingNode& node) {
  if (!std::holds_alternative<op::Conv>(node.operation) && !std::holds_alternative<op::Window>(node.operation)) {
    return std::nullopt;
  }
  const std::vector<Padding> paddings = find_paddings(rewriter, node.inputs[0]);
  if (paddings.empty()) return std::nullopt;
  PendingNode folded = node;
  auto* conv = std::get_if<op::Conv>(&folded.operation);
  if (conv != nullptr) {
    // A model's work, as it is usually counted, includes products with the zeros of a Pad.
    const Graph& graph = rewriter.graph();
    conv->original_macs = count_macs(*conv, graph.shape(node.inputs[0]), graph.shape(node.inputs[1]), node.type.shape);
  }
  for (size_t i = 0; i < paddings.size(); ++i) {
    const Padding& padding = paddings[i];
    const int64_t size = rewriter.graph().shape(padding.source)[padding.axis];
    const bool absorbed = conv != nullptr ? absorb(*conv, padding)
                                          : absorb(std::get<op::Window>(folded.operation), padding, size,
                                                   lower_bound(rewriter, paddings, i + 1));
    if (!absorbed) break;
    folded.inputs[0] = padding.source;
  }
  if (folded.inputs == node.inputs) return std::nullopt;
  return rewriter.emit(std::move(folded.operation), folded.inputs, node.type);
}

Rewritten delay_padding(Rewriter& rewriter, const PendingNode& node) {
  const auto* transpose = std::get_if<op::Transpose>(&node.operation);
  const auto* clip = std::get_if<op::Unary>(&node.operation);
  if (transpose == nullptr && (clip == nullptr || clip->function != op::UnaryFunction::Clip)) return std::nullopt;
  if (!find_padding(rewriter, node.inputs[0])) return std::nullopt;
  op::Take take = *rewriter.produced_by<op::Take>(node.inputs[0]);
  if (transpose != nullptr) {
    take.axis = static_cast<int>(std::ranges::find(transpose->permutation, take.axis) - transpose->permutation.begin());
  } else {
    take.fill = evaluate(*clip, take.fill);
  }
  return rewriter.emit(std::move(take), {rewriter.emit(node.operation, {rewriter.operand(node.inputs[0])})});
}

}  // namespace systola
