#pragma once

#include "compiler/simplify/rewriter.h"

namespace systola {

/// Whether a Binary of this function computes the value.
inline bool is_made_by(const Rewriter& rewriter, ValueId id, op::BinaryFunction function) {
  const auto* binary = rewriter.produced_by<op::Binary>(id);
  return binary != nullptr && binary->function == function;
}

inline bool is_made_by(const Rewriter& rewriter, ValueId id, op::UnaryFunction function) {
  const auto* unary = rewriter.produced_by<op::Unary>(id);
  return unary != nullptr && unary->function == function;
}

// spellings.cpp

/// Small whole powers become products, and roots and reciprocals the functions of those names.
Rewritten spell_powers(Rewriter& rewriter, const PendingNode& node);

/// x / sqrt(y) becomes x * inverse_sqrt(y), which takes one table in place of two. A bound on the root may lie between.
Rewritten recognize_inverse_root(Rewriter& rewriter, const PendingNode& node);

/// exp(x) / sum(exp(x)) becomes a Softmax, whether or not the largest x is subtracted first.
Rewritten recognize_softmax(Rewriter& rewriter, const PendingNode& node);

/// softmax(reshape(x)) becomes reshape(softmax(x)) where both keep the last axis, so that the Softmax meets its mask.
Rewritten delay_reshape(Rewriter& rewriter, const PendingNode& node);

// score_masks.cpp. A tensor is *early* if it follows no product, so that the host can make it before the core starts.

/// where(isnan(softmax(scores + mask)), 0, softmax(...)) asks the mask instead which rows are hidden altogether. If it
/// can hide none, the guard goes.
Rewritten guard_by_mask(Rewriter& rewriter, const PendingNode& node);

/// Gathers all that is early among the terms of a Softmax's input, and all that a Where fills in, into one mask. Its
/// rows are shifted to have zero as their largest value, unless they are hidden altogether.
Rewritten prepare_mask(Rewriter& rewriter, const PendingNode& node);
Rewritten prepare_constant_mask(Rewriter& rewriter, const PendingNode& node);

/// where(early, x, number) becomes arithmetic on x, if both are finite.
Rewritten multiply_by_early_mask(Rewriter& rewriter, const PendingNode& node);

// heads.cpp

/// transpose(x * c) becomes transpose(x) * c, where c is one number and x is a part of a tensor, such as the queries.
Rewritten delay_scale(Rewriter& rewriter, const PendingNode& node);

/// In a product of two activations, (a * c) @ b becomes (a @ b) * c, where c is one number, or one for each row of a
/// Softmax. The factor then costs no pass over a.
Rewritten delay_factor(Rewriter& rewriter, const PendingNode& node);

/// softmax(q @ k) @ v becomes a Concat of the same for each head, so that only one head's scores are alive at a time,
/// and each has a scale of its own. Small heads go in groups.
Rewritten split_heads(Rewriter& rewriter, const PendingNode& node);

}  // namespace systola
