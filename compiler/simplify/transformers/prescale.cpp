#include "compiler/simplify/transformers/prescale.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/geometry/reductions.h"
#include "compiler/simplify/algebra.h"
#include "compiler/simplify/transformers/rules.h"
#include "graph/inference/producers.h"
#include "graph/interpreter.h"

namespace systola {
namespace {

using op::BinaryFunction;
using op::UnaryFunction;

/// Two digits serve a norm whose largest square is up to this many times its least mean of squares.
constexpr float kWidestSpread = 4096;
/// The table of the inverse root serves arguments whose largest is up to this many times their least.
constexpr float kWidestArguments = 512;
constexpr size_t kMostSamples = 16;
/// A row is empty if its squares sum to less than this share of the loudest row's.
constexpr float kEmptyShare = 1e-10F;
/// The factor of an empty row is limited to this many times the largest of the others.
constexpr float kFactorRoom = 4;
constexpr const char* kLimitOrigin = "Limit";
constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool is_inverse_root(const Node& node) { return node.operation == Operation(op::Unary{UnaryFunction::InverseSqrt}); }

/// c * inverse_sqrt(window(c * c) + epsilon), and what the samples show of it.
struct Norm {
  size_t side = 0;  ///< of the factor, among the inputs of the last Mul
  ValueId root = 0;
  ValueId sums = 0;
  std::vector<ValueId> results;  ///< of all its nodes

  float largest_square = 0;
  float largest_argument = 0;
  float least_argument = kInfinity;  ///< of the rows that are not empty
  bool has_empty_rows = false;

  bool is_too_wide() const {
    return largest_square > kWidestSpread * least_argument || largest_argument > kWidestArguments * least_argument;
  }
};

/// By the result of their last Mul. An epsilon or a bound on the factor may be missing.
std::map<ValueId, Norm> find_norms(const Graph& graph) {
  const std::vector<const Node*> producers = find_producers(graph);
  const auto is = [](const Node* node, BinaryFunction function) {
    return node != nullptr && node->operation == Operation(op::Binary{function});
  };
  std::map<ValueId, Norm> norms;
  for (const Node& node : graph.nodes) {
    for (size_t side = 0; side < 2 && is(&node, BinaryFunction::Mul); ++side) {
      const Node* root = producers[node.inputs[side]];
      const auto* bound = root == nullptr ? nullptr : std::get_if<op::Unary>(&root->operation);
      if (bound != nullptr && bound->function == UnaryFunction::Clip) root = producers[root->inputs[0]];
      if (root == nullptr || !is_inverse_root(*root)) continue;
      const Node* sums = producers[root->inputs[0]];
      if (is(sums, BinaryFunction::Add))
        sums = producers[sums->inputs[graph.constant(sums->inputs[0]) != nullptr ? 1 : 0]];
      const auto* window = sums == nullptr ? nullptr : std::get_if<op::Window>(&sums->operation);
      if (window == nullptr || graph.shape(sums->result) != graph.shape(root->result)) continue;
      const Node* square = producers[sums->inputs[0]];
      if (!is(square, BinaryFunction::Mul) || square->inputs != std::vector(2, node.inputs[1 - side])) continue;
      if (!(total_weight(*window, graph.shape(square->result)) > 0.0F)) continue;
      const std::vector results = {square->result, sums->result,      root->inputs[0],
                                   root->result,   node.inputs[side], node.result};
      norms[node.result] = {side, root->result, sums->result, results};
    }
  }
  return norms;
}

void measure(const Graph& graph, const SampleStream& samples, std::map<ValueId, Norm>& norms) {
  std::map<ValueId, std::vector<float>> sums;
  const NodeHook observe = [&](const Node& node, const std::vector<const Tensor*>& operands, Tensor& result) {
    if (!is_inverse_root(node) && !std::holds_alternative<op::Window>(node.operation)) return;
    for (auto& [id, norm] : norms) {
      if (node.result == norm.sums) {
        norm.largest_square = std::max(norm.largest_square, std::ranges::max(operands[0]->floats));
        sums[id] = result.floats;
      }
      if (node.result != norm.root) continue;
      const float empty = kEmptyShare * std::ranges::max(sums[id]);
      for (const auto& [sum, argument] : llvm::zip_equal(sums[id], operands[0]->floats)) {
        norm.has_empty_rows |= sum <= empty;
        norm.largest_argument = std::max(norm.largest_argument, argument);
        if (sum > empty) norm.least_argument = std::min(norm.least_argument, argument);
      }
    }
  };
  for (size_t index = 0; index < std::min(samples.size(), kMostSamples); ++index) {
    interpret(graph, samples[index], observe);
  }
}

/// An empty row's factor is huge and would set the scale, but it only multiplies zeros.
void limit_factors(Graph& graph, const std::map<ValueId, Norm>& norms) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto found = norms.find(node.result);
    if (found != norms.end() && found->second.has_empty_rows && found->second.least_argument < kInfinity) {
      ValueId& factor = node.inputs[found->second.side];
      const op::Unary limit{UnaryFunction::Clip, -kInfinity, kFactorRoom / std::sqrt(found->second.least_argument)};
      graph.nodes.push_back({node.name, kLimitOrigin, limit, {factor}, static_cast<ValueId>(graph.values.size())});
      graph.values.push_back({graph.values[factor].type});
      graph.values.back().type.name = graph.name(node.result) + "/limit";
      factor = graph.nodes.back().result;
    }
    graph.nodes.push_back(std::move(node));
  }
}

/// The parts of inverse_sqrt(window(c * c) + epsilon).
struct InverseNorm {
  op::Window window;
  float epsilon = 0;
  std::string origin;
  std::optional<op::Unary> limit;
};

std::optional<InverseNorm> as_marked_norm(Rewriter& rewriter, ValueId factor, ValueId c) {
  const Node* root = rewriter.builder().producer(factor);
  std::optional<op::Unary> limit;
  if (root != nullptr && root->origin == kLimitOrigin) {
    limit = std::get<op::Unary>(root->operation);
    root = rewriter.builder().producer(root->inputs[0]);
  }
  // A bound on the length that is far below any step does the same as an epsilon.
  constexpr float kLeastBound = 1e6F;
  constexpr double kLeastEpsilon = 1e-24;
  double epsilon = 0;
  if (const auto* bound = root == nullptr ? nullptr : std::get_if<op::Unary>(&root->operation);
      bound != nullptr && bound->function == UnaryFunction::Clip && bound->alpha <= 0 && bound->beta >= kLeastBound) {
    epsilon = std::max(1.0 / bound->beta / bound->beta, kLeastEpsilon);
    root = rewriter.builder().producer(root->inputs[0]);
  }
  if (root == nullptr || !is_inverse_root(*root) || root->origin != kPrescaleOrigin) return std::nullopt;
  const AffineForm guarded = peel_affine(rewriter, {root->inputs[0]}, 1);
  const auto* window = rewriter.produced_by<op::Window>(guarded.base);
  if (window == nullptr || window->reduction != op::Reduction::Sum) return std::nullopt;
  epsilon += guarded.offset;
  if (guarded.scale != 1 || !(epsilon > 0)) return std::nullopt;
  const ValueId square = rewriter.operand(guarded.base);
  if (!is_made_by(rewriter, square, BinaryFunction::Mul)) return std::nullopt;
  if (rewriter.operand(square, 0) != c || rewriter.operand(square, 1) != c) return std::nullopt;
  return InverseNorm{*window, static_cast<float>(epsilon), rewriter.builder().producer(guarded.base)->origin, limit};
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
    const auto at_most = [&](ValueId x, float high) {
      return rewriter.emit(op::Unary{UnaryFunction::Clip, -kInfinity, high}, {x});
    };
    const ValueId magnitudes = apply(UnaryFunction::Abs, c);
    rewriter.set_origin(kPrescaleOrigin);
    const ValueId size = plus(rewriter.emit(norm->window, {magnitudes}), number(std::sqrt(norm->epsilon)));
    ValueId r = apply(UnaryFunction::Reciprocal, size);
    // The two factors share the limit. The second gets all of the room, and what a row of like magnitudes needs.
    const float weight = total_weight(norm->window, node.type.shape).value_or(1);
    const int64_t terms = element_count(node.type.shape) / element_count(rewriter.graph().shape(r));
    const float rest_limit = kFactorRoom * std::sqrt(weight * static_cast<float>(terms));
    if (norm->limit) r = at_most(r, norm->limit->beta / rest_limit);
    rewriter.set_origin(norm->origin);
    const ValueId u = times(c, r);
    const ValueId guard = times(times(r, r), number(norm->epsilon));
    const ValueId rest = apply(UnaryFunction::InverseSqrt, plus(rewriter.emit(norm->window, {times(u, u)}), guard));
    return times(u, norm->limit ? at_most(rest, rest_limit) : rest);
  }
  return std::nullopt;
}

}  // namespace

void prescale_norms(Graph& graph, const SampleStream& samples) {
  std::map<ValueId, Norm> norms = find_norms(graph);
  if (norms.empty()) return;
  measure(graph, samples, norms);
  llvm::DenseSet<ValueId> marked;
  for (const auto& [id, norm] : norms) {
    if (samples.empty() || norm.is_too_wide()) marked.insert(norm.root);
  }
  for (Node& node : graph.nodes) {
    if (marked.contains(node.result)) node.origin = kPrescaleOrigin;
  }
  limit_factors(graph, norms);
  constexpr std::array<Rule, 1> rules{prescale_marked_norm};
  graph = Rewriter::rewrite(graph, rules, {});
}

std::vector<bool> mark_norms(const Graph& graph) {
  std::vector<bool> marks(graph.values.size());
  for (const auto& [id, norm] : find_norms(graph)) {
    for (const ValueId result : norm.results) marks[result] = true;
  }
  return marks;
}

}  // namespace systola
