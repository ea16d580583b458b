#include "compiler/ir/geometry/runs.h"

#include <algorithm>
#include <bit>
#include <span>

namespace systola {
namespace {

/// The largest stride of the usual architectures.
constexpr int kLargestStep = 128;

bool is_one_instruction(const Run& run) {
  const auto is_stride = [](int step) {
    return step <= kLargestStep && std::has_single_bit(static_cast<unsigned>(step));
  };
  return run.count > 1 && is_stride(run.out_step) && is_stride(run.in_step);
}

/// Greedily covers one stretch of pairs with runs.
class RunFinder {
 public:
  explicit RunFinder(std::span<const Pair> pairs) : pairs_(pairs), taken_(pairs.size()) {}

  void append_to(std::vector<Run>& runs) {
    for (size_t first = 0; first < pairs_.size(); ++first) {
      if (taken_[first]) continue;
      const Run run = best_run(first);
      size_t index = first;
      for (int i = 1; i < run.count; ++i) taken_[index = free_pair_after(index, run.out_step)] = true;
      runs.push_back(run);
    }
  }

 private:
  static constexpr size_t kNone = 0;  ///< the first pair comes after no other

  size_t free_pair_after(size_t index, int out_step) const {
    const auto candidates = pairs_.subspan(index + 1, std::min<size_t>(out_step, pairs_.size() - index - 1));
    const int out = pairs_[index].out + out_step;
    const auto found = std::ranges::lower_bound(candidates, out, {}, &Pair::out);
    if (found == candidates.end() || found->out != out) return kNone;
    const size_t next = index + 1 + (found - candidates.begin());
    return taken_[next] ? kNone : next;
  }

  /// The longest run from a pair with a given output step, up to `most` pairs.
  Run follow(size_t first, int out_step, int most) const {
    Run run{pairs_[first].out, pairs_[first].in, 1};
    for (size_t index = first; run.count < most; ++run.count) {
      const size_t next = free_pair_after(index, out_step);
      if (next == kNone) break;
      const int in_step = pairs_[next].in - pairs_[index].in;
      if (in_step < 0 || (run.count > 1 && in_step != run.in_step)) break;
      run.out_step = out_step;
      run.in_step = in_step;
      index = next;
    }
    return run;
  }

  Run best_run(size_t first) const {
    constexpr int kLongEnough = 6;
    const auto all = static_cast<int>(pairs_.size());
    Run best = follow(first, 1, 1);
    for (int step = 1; step <= kLargestStep && best.count < kLongEnough; step *= 2) {
      if (!is_one_instruction(follow(first, step, 2))) continue;
      // Wide steps spread a run over memory, and the scheduler cuts them more often, so they must gain clearly.
      const Run run = follow(first, step, all);
      if (run.count >= 2 * best.count) best = run;
    }
    if (best.count > 2) return best;
    // Any two pairs line up by chance, so a longer run with awkward steps tells the pattern better.
    for (size_t next = first + 1; next < std::min(pairs_.size(), first + 1 + kLongEnough); ++next) {
      const Run run = follow(first, pairs_[next].out - pairs_[first].out, all);
      if (run.count > best.count && (best.count == 1 || run.count >= kLongEnough)) return run;
    }
    return best;
  }

  std::span<const Pair> pairs_;
  std::vector<bool> taken_;
};

/// Extends a run that reduces into one output by a single pair, if the pair continues it.
bool extend_reduction(Run& run, const Run& next) {
  if (next.count != 1 || next.out != run.out || next.in < run.in) return false;
  if (run.count == 1) {
    run.out_step = 0;
    run.in_step = next.in - run.in;
  }
  if (run.out_step != 0 || next.in != run.in + run.count * run.in_step) return false;
  ++run.count;
  return true;
}

}  // namespace

Pairs identity_pairs(int64_t count) {
  Pairs pairs(count);
  for (int i = 0; i < count; ++i) pairs[i] = {i, i};
  return pairs;
}

Pairs pairs_across_axes(const std::vector<Pairs>& axes, const Shape& out_sizes, const Shape& in_sizes) {
  Pairs pairs{{0, 0}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const auto out_size = static_cast<int>(out_sizes[axis]);
    const auto in_size = static_cast<int>(in_sizes[axis]);
    Pairs longer;
    longer.reserve(pairs.size() * axes[axis].size());
    for (const Pair& outer : pairs) {
      for (const Pair& inner : axes[axis]) {
        longer.push_back({outer.out * out_size + inner.out, outer.in * in_size + inner.in});
      }
    }
    pairs = std::move(longer);
  }
  return pairs;
}

std::vector<Run> find_runs(const Pairs& pairs) {
  std::vector<Run> found;
  for (size_t first = 0, end = 1; first < pairs.size(); ++end) {
    if (end < pairs.size() && pairs[end].out > pairs[end - 1].out) continue;
    RunFinder(std::span(pairs).subspan(first, end - first)).append_to(found);
    first = end;
  }
  std::vector<Run> runs;
  for (const Run& run : found) {
    if (runs.empty() || !extend_reduction(runs.back(), run)) runs.push_back(run);
  }
  return runs;
}

}  // namespace systola
