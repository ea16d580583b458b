#include "compiler/int8/schedule/patterns.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "arch/int8/fields.h"

namespace systola::int8 {
namespace {

constexpr int kLargestSourceStep = (1 << kSourceStepBits) - 1;
constexpr int kLargestAccumulatorStep = (1 << kAccumulatorStepBits) - 1;
constexpr int kMostItems = 1 << kCountBits;
constexpr int kMostRows = 1 << kRowsBits;
constexpr int kNoPixel = -1;

/// For each pixel of the result, the one that a tap reads, or kNoPixel. Empty if it reads several for any.
using Reads = std::vector<int>;

Reads reads_of(const Tap& tap, int pixels) {
  Reads reads(pixels, kNoPixel);
  for (const Run& run : tap.runs) {
    for (int i = 0; i < run.count; ++i) {
      if (std::exchange(reads[run.out + i * run.out_step], run.in + i * run.in_step) != kNoPixel) return {};
    }
  }
  return reads;
}

/// How far a tap moves between neighbouring results, or 0 if it never reaches two.
int stride_of(const Reads& reads) {
  for (size_t out = 1; out < reads.size(); ++out) {
    if (reads[out - 1] != kNoPixel && reads[out] > reads[out - 1]) return reads[out] - reads[out - 1];
  }
  return 0;
}

/// How far the second tap is ahead of the first, where both first reach a result. 0 if they never do.
int distance(const Reads& first, const Reads& second) {
  for (size_t out = 0; out < std::min(first.size(), second.size()); ++out) {
    if (first[out] != kNoPixel && second[out] != kNoPixel) return second[out] - first[out];
  }
  return 0;
}

/// The stretches of a Filter whose taps are `spacing` pixels apart, and whose items are `phases` results apart.
std::optional<std::vector<Stretch>> slide(std::span<const Reads* const> taps, int spacing, int phases) {
  const auto count = static_cast<int>(taps.size());
  std::vector<Stretch> stretches;
  for (int phase = 0; phase < phases; ++phase) {
    for (int out = phase; out < std::ssize(*taps[0]); out += phases) {
      int first = 0;
      int end = count;
      while (first < end && (*taps[first])[out] == kNoPixel) ++first;
      while (first < end && (*taps[end - 1])[out] == kNoPixel) --end;
      if (first == end) continue;
      const int in = (*taps[first])[out];
      for (int tap = first; tap < end; ++tap) {
        if ((*taps[tap])[out] != in + (tap - first) * spacing) return std::nullopt;
      }
      const int trail = count - end;
      if (!stretches.empty()) {
        Stretch& last = stretches.back();
        if (out == last.out + last.count * phases && first == std::max(last.lead - last.count, 0) &&
            in == last.in + (last.count + first - last.lead) * spacing &&
            (trail == last.trail + 1 || (trail == 0 && last.trail == 0))) {
          ++last.count;
          last.trail = trail;
          continue;
        }
      }
      stretches.push_back({{out, in, 1, phases, spacing}, first, trail});
    }
  }
  return stretches;
}

/// The free taps that follow `first` at the smallest spacing that a Filter can take, with that spacing.
std::pair<std::vector<int>, int> neighbours(int first, const std::vector<Reads>& reads,
                                            const std::vector<bool>& taken) {
  constexpr int kTapsSearched = 24;
  const int stride = stride_of(reads[first]);
  std::vector<std::pair<int, int>> ahead;
  for (int other = first + 1; stride > 0 && other < std::min<int64_t>(std::ssize(reads), first + kTapsSearched);
       ++other) {
    const int pixels = taken[other] ? 0 : distance(reads[first], reads[other]);
    if (pixels > 0 && pixels % stride == 0) ahead.emplace_back(pixels, other);
  }
  std::ranges::sort(ahead);
  std::vector<int> members{first};
  const int spacing = ahead.empty() ? 0 : ahead.front().first;
  if (spacing > std::min(kLargestSourceStep, kLargestAccumulatorStep * stride)) return {members, 0};
  for (const auto& [pixels, other] : ahead) {
    if (pixels == std::ssize(members) * spacing && members.size() < kFilterTaps) members.push_back(other);
  }
  return {members, spacing};
}

/// The first i for which first + i * step is at least `bound`, or `count`.
int steps_until(int first, int step, int bound, int count) {
  return step == 0 ? count : std::min(count, (bound - first + step - 1) / step);
}

/// Adds a leg of one row, as a further row of an earlier leg if it can be.
void add_row(std::vector<Leg>& legs, const Leg& row) {
  // Taps that straddle two chunks alternate between a few legs.
  constexpr size_t kLegsSearched = 4;
  const auto shape = [](const Leg& leg) {
    return std::tuple(leg.source_chunk, leg.count, leg.lead, leg.trail, leg.source.step, leg.accumulator.step);
  };
  for (size_t back = 1; back <= std::min(kLegsSearched, legs.size()); ++back) {
    Leg& leg = legs[legs.size() - back];
    if (shape(leg) != shape(row) || leg.rows == kMostRows) continue;
    const int source_gap = row.source.first - leg.source.first;
    const int accumulator_gap = row.accumulator.first - leg.accumulator.first;
    if (leg.rows == 1 && source_gap >= 0 && accumulator_gap >= 0) {
      leg.source.row_step = static_cast<uint16_t>(source_gap);
      leg.accumulator.row_step = static_cast<uint16_t>(accumulator_gap);
    }
    if (source_gap == leg.rows * leg.source.row_step && accumulator_gap == leg.rows * leg.accumulator.row_step) {
      ++leg.rows;
      return;
    }
  }
  legs.push_back(row);
}

}  // namespace

int64_t Pattern::cycles() const {
  int64_t total = 0;
  for (const Stretch& stretch : stretches) total += stretch.inputs(taps);
  return total;
}

Pattern plain_pattern(const Tap& tap) {
  Pattern pattern{.source = tap.source};
  pattern.stretches.reserve(tap.runs.size());
  for (const Run& run : tap.runs) pattern.stretches.push_back({run});
  return pattern;
}

std::vector<FilterPattern> filter_patterns(std::span<const Tap* const> taps, int pixels) {
  std::vector<Reads> reads;
  reads.reserve(taps.size());
  for (const Tap* tap : taps) reads.push_back(taps.size() > 1 ? reads_of(*tap, pixels) : Reads());
  std::vector<bool> taken(taps.size());
  std::vector<FilterPattern> found;
  for (int first = 0; first < std::ssize(taps); ++first) {
    if (taken[first]) continue;
    FilterPattern best{plain_pattern(*taps[first]), {first}};
    for (auto [members, spacing] = neighbours(first, reads, taken); members.size() > 1; members.pop_back()) {
      std::vector<const Reads*> together;
      int64_t cycles_apart = 0;
      for (const int member : members) {
        together.push_back(&reads[member]);
        for (const Run& run : taps[member]->runs) cycles_apart += run.count;
      }
      std::optional<std::vector<Stretch>> stretches = slide(together, spacing, spacing / stride_of(reads[first]));
      if (!stretches) continue;
      Pattern pattern{taps[first]->source, static_cast<int>(members.size()), std::move(*stretches)};
      // Taps of different rows can line up too, in stretches that are too short to gain.
      if (4 * pattern.cycles() > 3 * cycles_apart) continue;
      best = {std::move(pattern), members};
      break;
    }
    for (const int member : best.members) taken[member] = true;
    found.push_back(std::move(best));
  }
  return found;
}

int chunk_of(const Cuts& cuts, int pixel) {
  return static_cast<int>(std::ranges::upper_bound(cuts, pixel) - cuts.begin()) - 1;
}

std::vector<std::vector<Leg>> find_legs(const Pattern& pattern, const Cuts& result_cuts, const Cuts& source_cuts) {
  std::vector<std::vector<Leg>> legs(result_cuts.size() - 1);
  const int reach = pattern.taps - 1;
  for (const Stretch& it : pattern.stretches) {
    const int most = it.in_step <= kLargestSourceStep && it.out_step <= kLargestAccumulatorStep ? kMostItems : 1;
    for (int begin = 0, end = 0; begin < it.count; begin = end) {
      const int chunk = chunk_of(result_cuts, it.out + begin * it.out_step);
      end = std::min(begin + most, steps_until(it.out, it.out_step, result_cuts[chunk + 1], it.count));
      // The inputs of each chunk of the source are summed as if those of the others were zero.
      const int last_input = std::min(it.inputs(pattern.taps), end + reach - it.lead);
      for (int from = std::max(begin - it.lead, 0), to = 0; from < last_input; from = to) {
        const int pixel = it.in + from * it.in_step;
        const int source_chunk = chunk_of(source_cuts, pixel);
        to = steps_until(it.in, it.in_step, source_cuts[source_chunk + 1], last_input);
        const int first = std::max(begin, from + it.lead - reach);
        const int count = std::min(end, to + it.lead) - first;
        const int lead = from + it.lead - first;
        const auto walk = [&](int start, int step) {
          return Walk{static_cast<uint16_t>(start), static_cast<uint16_t>(count + reach > 1 ? step : 0)};
        };
        add_row(legs[chunk], {.source_chunk = source_chunk,
                              .source = walk(pixel - source_cuts[source_chunk], it.in_step),
                              .accumulator = walk(it.out + first * it.out_step - result_cuts[chunk], it.out_step),
                              .count = count,
                              .lead = lead,
                              .trail = count + reach - lead - (to - from)});
      }
    }
  }
  // The array loads the next tile while it streams the last leg of this one.
  for (std::vector<Leg>& own : legs) std::ranges::stable_sort(own, {}, &Leg::vectors);
  return legs;
}

std::vector<int> finishing_patterns(std::span<const std::span<const Leg>> candidates, int pixels) {
  std::vector<int> chosen;
  std::vector<bool> reached(pixels);
  for (int index = 0, left = pixels; index < std::ssize(candidates); ++index) {
    std::vector<bool> with_it = reached;
    int added = 0;
    const bool fits = std::ranges::all_of(candidates[index], [&](const Leg& leg) {
      for (int item = 0; item < leg.vectors(); ++item, ++added) {
        const int pixel = leg.accumulator.at(item / leg.count, item % leg.count);
        if (with_it[pixel]) return false;
        with_it[pixel] = true;
      }
      if (leg.count > 1 && leg.accumulator.step != 1) return false;
      // Rows that lie apart take a Drain each.
      constexpr int kShortestRow = 8;
      return leg.rows == 1 || leg.accumulator.row_step == leg.count || leg.count >= kShortestRow;
    });
    if (!fits || added == 0) continue;
    chosen.push_back(index);
    reached = std::move(with_it);
    if ((left -= added) == 0) return chosen;
  }
  return {};
}

}  // namespace systola::int8
