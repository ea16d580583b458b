#pragma once

#include <compare>
#include <vector>

#include "compiler/ir/contraction.h"
#include "graph/tensor_type.h"

namespace systola {

/// Output pixel `out` reads input pixel `in`.
struct Pair {
  int out = 0;
  int in = 0;

  auto operator<=>(const Pair&) const = default;
};

/// Stretches of pairs whose outputs ascend. An output that reads several inputs is in several stretches.
using Pairs = std::vector<Pair>;

Pairs identity_pairs(int64_t count);

/// The pairs of row-major pixels, from the pairs of positions along each axis.
Pairs pairs_across_axes(const std::vector<Pairs>& axes, const Shape& out_sizes, const Shape& in_sizes);

/// Runs that hold each pair once, as long as it can find and with steps that are powers of two where possible.
std::vector<Run> find_runs(const Pairs& pairs);

}  // namespace systola
