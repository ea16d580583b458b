#include "compiler/simplify/transformers/prescale.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "compiler/simplify/algebra.h"
#include "compiler/simplify/transformers/rules.h"
#include "graph/interpreter.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

/// Two digits serve a norm whose largest square is up to this many times its least mean of squares.
constexpr float kWidestSpread = 4096;
/// The table of the inverse root serves arguments whose largest is up to this many times their least.
constexpr float kWidestArguments = 512;
constexpr size_t kMostSamples = 3;

bool is_inverse_root(const Node& node) { return node.operation == Operation(op::Unary{UnaryFunction::InverseSqrt}); }

/// For the result of each inverse root, the largest of the squares that it comes from, over its own least argument.
llvm::DenseMap<ValueId, float> measure_spreads(const Graph& graph, const SampleStream& samples) {
  // For each value, the largest number that the last window before it has summed.
  std::vector<float> squares(graph.values.size());
  std::vector<float> least(graph.values.size(), std::numeric_limits<float>::infinity());
  const NodeHook observe = [&](const Node& node, const std::vector<const Tensor*>& operands, Tensor& /*result*/) {
    if (operands.empty() || operands[0]->floats.empty()) return;
    float& square = squares[node.result];
    if (std::holds_alternative<op::Window>(node.operation)) {
      square = std::max(square, std::ranges::max(operands[0]->floats));
      return;
    }
    for (const ValueId id : node.inputs) square = std::max(square, squares[id]);
    if (!is_inverse_root(node)) return;
    const auto [low, high] = std::ranges::minmax(operands[0]->floats);
    least[node.result] = std::min(least[node.result], low);
    square = std::max(square, high * kWidestSpread / kWidestArguments);
  };
  for (size_t index = 0; index < std::min(samples.size(), kMostSamples); ++index) {
    interpret(graph, samples[index], observe);
  }
  llvm::DenseMap<ValueId, float> spreads;
  for (const Node& node : graph.nodes) {
    if (is_inverse_root(node)) spreads[node.result] = squares[node.result] / least[node.result];
  }
  return spreads;
}

/// The parts of inverse_sqrt(window(c * c) + epsilon).
struct InverseNorm {
  op::Window window;
  float epsilon = 0;
};

std::optional<InverseNorm> as_marked_norm(Rewriter& rewriter, ValueId factor, ValueId c) {
  const Node* root = rewriter.builder().producer(factor);
  if (root == nullptr || !is_inverse_root(*root) || root->origin != kPrescaleOrigin) return std::nullopt;
  const AffineForm guarded = peel_affine(rewriter, {root->inputs[0]}, 1);
  const auto* window = rewriter.produced_by<op::Window>(guarded.base);
  if (window == nullptr || window->reduction != op::Reduction::Sum) return std::nullopt;
  // Each factor must serve all that it sums.
  const auto is_one_sum = [](const op::AxisWindows& axis) { return axis.windows.size() == 1; };
  if (guarded.scale != 1 || !(guarded.offset > 0) || !std::ranges::all_of(window->axes, is_one_sum))
    return std::nullopt;
  const ValueId square = rewriter.operand(guarded.base);
  if (!is_made_by(rewriter, square, BinaryFunction::Mul)) return std::nullopt;
  if (rewriter.operand(square, 0) != c || rewriter.operand(square, 1) != c) return std::nullopt;
  return InverseNorm{*window, static_cast<float>(guarded.offset)};
}

Rewritten prescale_marked_norm(Rewriter& rewriter, const PendingNode& node) {
  if (node.operation != Operation(op::Binary{BinaryFunction::Mul})) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    const ValueId c = node.inputs[side];
    const std::optional<InverseNorm> norm = as_marked_norm(rewriter, node.inputs[1 - side], c);
    if (!norm) continue;
    const auto times = [&](ValueId a, ValueId b) { return rewriter.emit(node.operation, {a, b}); };
    const auto plus = [&](ValueId a, ValueId b) { return rewriter.emit(op::Binary{BinaryFunction::Add}, {a, b}); };
    const auto apply = [&](UnaryFunction function, ValueId x) { return rewriter.emit(op::Unary{function}, {x}); };
    const auto number = [&](float value) { return rewriter.builder().constant({}, {value}); };
    const std::string origin = rewriter.builder().producer(rewriter.operand(node.inputs[1 - side]))->origin;
    const ValueId magnitudes = apply(UnaryFunction::Abs, c);
    rewriter.set_origin(kPrescaleOrigin);
    const ValueId size = plus(rewriter.emit(norm->window, {magnitudes}), number(std::sqrt(norm->epsilon)));
    const ValueId r = apply(UnaryFunction::Reciprocal, size);
    rewriter.set_origin(origin);
    const ValueId u = times(c, r);
    const ValueId guard = times(times(r, r), number(norm->epsilon));
    return times(u, apply(UnaryFunction::InverseSqrt, plus(rewriter.emit(norm->window, {times(u, u)}), guard)));
  }
  return std::nullopt;
}

}  // namespace

void prescale_norms(Graph& graph, const SampleStream& samples) {
  if (std::ranges::none_of(graph.nodes, is_inverse_root)) return;
  const llvm::DenseMap<ValueId, float> spreads = measure_spreads(graph, samples);
  for (Node& node : graph.nodes) {
    if (is_inverse_root(node) && (samples.empty() || spreads.lookup(node.result) > kWidestSpread)) {
      node.origin = kPrescaleOrigin;
    }
  }
  constexpr std::array<Rule, 1> rules{prescale_marked_norm};
  graph = Rewriter::rewrite(graph, rules, {});
}

}  // namespace systola
