#include "compiler/simplify/simplify.h"

#include <array>
#include <utility>

#include "compiler/simplify/rules.h"
#include "compiler/simplify/squares.h"
#include "compiler/simplify/steps.h"

namespace systola {

void simplify(Graph& graph, const std::set<std::string>& kept_roundings) {
  // The first rule to answer wins, so the later ones never see a node that does nothing, or an unmerged chain.
  constexpr auto rules = std::to_array<Rule>({
      drop_no_op,
      drop_expansion,
      merge_chain,
      cancel_quantization,
      delay_quantization,
      average_before_quantization,
      keep_sums_real,
      cancel_dynamic_quantization,
      multiply_by_mask,
      fold_padding,
      delay_padding,
      recognize_gated_activation,
      recognize_simple_activation,
  });
  multiply_inner_squares(graph);
  Graph simplified = Rewriter::rewrite(graph, rules, kept_roundings);
  if (std::set<std::string> kept = quantizers_before_steps(graph, simplified); !kept.empty()) {
    kept.insert(kept_roundings.begin(), kept_roundings.end());
    simplified = Rewriter::rewrite(graph, rules, kept);
  }
  graph = std::move(simplified);
  verify_graph(graph);
}

}  // namespace systola
