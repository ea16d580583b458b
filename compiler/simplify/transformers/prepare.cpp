#include "compiler/simplify/transformers/prepare.h"

#include <array>

#include "compiler/simplify/rules.h"
#include "compiler/simplify/transformers/rules.h"

namespace systola {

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
      delay_factor,
      split_heads,
  });
  graph = Rewriter::rewrite(graph, attention, {});
  verify_graph(graph);
}

}  // namespace systola
