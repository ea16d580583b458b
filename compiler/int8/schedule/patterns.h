#pragma once

// Which input pixels an instruction pairs with which accumulators.

#include <span>
#include <vector>

#include "arch/int8/instruction.h"
#include "compiler/ir/contraction.h"

namespace systola::int8 {

/// A run as a Filter sees it: item i reads inputs i - lead and on, one for each tap, where input j is the pixel
/// in + j * in_step. With one tap it is a plain run.
struct Stretch : Run {
  int lead = 0;
  int trail = 0;

  int inputs(int taps) const { return count + taps - 1 - lead - trail; }
};

/// One tap of a stage, or a few that a Filter applies at once.
struct Pattern {
  BufferId source = 0;
  int taps = 1;
  std::vector<Stretch> stretches;

  /// The cycles that it keeps a unit busy.
  int64_t cycles() const;
};

Pattern plain_pattern(const Tap& tap);

struct FilterPattern {
  Pattern pattern;
  std::vector<int> members;  ///< for each of its taps, the place in the list that was given
};

/// Joins those of the taps that are evenly spaced along a row. They all read one buffer, for a result of `pixels`.
std::vector<FilterPattern> filter_patterns(std::span<const Tap* const> taps, int pixels);

/// The first pixel of each chunk of a plane, and then the number of pixels.
using Cuts = std::vector<int>;

int chunk_of(const Cuts& cuts, int pixel);

/// What one instruction does of a pattern. Its walks count from the starts of the two chunks.
struct Leg {
  int source_chunk = 0;
  Walk source;
  Walk accumulator;
  int count = 1;
  int rows = 1;
  int lead = 0;
  int trail = 0;

  int vectors() const { return count * rows; }
};

/// For each chunk of the result, the legs that make up the pattern, with the longest last.
std::vector<std::vector<Leg>> find_legs(const Pattern& pattern, const Cuts& result_cuts, const Cuts& source_cuts);

/// Picks candidates that together reach each of so many accumulators once, row by row, so that they can finish the
/// sums. It prefers earlier ones, and gives none if it finds no such set.
std::vector<int> finishing_patterns(std::span<const std::span<const Leg>> candidates, int pixels);

}  // namespace systola::int8
