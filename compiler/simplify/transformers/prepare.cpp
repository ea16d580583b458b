#include "compiler/simplify/transformers/prepare.h"

#include <array>
#include <bit>
#include <map>
#include <tuple>

#include "compiler/simplify/rules.h"
#include "compiler/simplify/transformers/rules.h"

namespace systola {
namespace {

/// Has all nodes that read the same number read one constant, so that a rewrite finds those that are alike.
void share_numbers(Graph& graph) {
  std::map<std::tuple<ElementType, size_t, uint32_t>, ValueId> known;
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) {
      const Tensor* constant = graph.constant(id);
      if (constant == nullptr || constant->floats.size() != 1) continue;
      const std::tuple key(constant->element, constant->shape.size(), std::bit_cast<uint32_t>(constant->floats[0]));
      id = known.try_emplace(key, id).first->second;
    }
  }
}

}  // namespace

void prepare_transformers(Graph& graph, bool has_host) {
  // A guard must see the mask as the model has it, so it goes in a walk of its own.
  constexpr auto spellings = std::to_array<Rule>({
      spell_powers,
      recognize_inverse_root,
      recognize_softmax,
      delay_reshape,
      guard_by_mask,
  });
  graph = Rewriter::rewrite(graph, spellings, {});
  const auto attention = std::to_array<Rule>({
      merge_chain,
      has_host ? prepare_mask : prepare_constant_mask,
      multiply_by_early_mask,
      delay_scale,
      delay_factor,
      split_heads,
  });
  graph = Rewriter::rewrite(graph, attention, {});
  // Each layer has built its own mask, and the host should make and pack only one.
  share_numbers(graph);
  graph = Rewriter::rewrite(graph, {}, {});
  verify_graph(graph);
}

}  // namespace systola
