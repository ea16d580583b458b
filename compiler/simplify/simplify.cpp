#include "compiler/simplify/simplify.h"

#include <array>

#include "compiler/simplify/rules.h"
#include "compiler/simplify/squares.h"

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
  graph = Rewriter::rewrite(graph, rules, kept_roundings);
  verify_graph(graph);
}

}  // namespace systola
