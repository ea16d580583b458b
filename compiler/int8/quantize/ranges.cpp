#include "compiler/int8/quantize/ranges.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "compiler/int8/quantize/borrowing.h"
#include "compiler/int8/quantize/room.h"

namespace systola::int8 {
namespace {

/// Rounding to 256 levels leaves a squared error of the range's square over this.
constexpr double kRoundingShare = 12.0 * 255 * 255;
/// How far below all other values a mask must end up, for Exp to make less than half a step of it.
constexpr double kMaskDepth = 13;
constexpr double kInputMaskDepth = 64;

/// Equal peaks in different lanes are one value, which was broadcast.
void merge_tail(Tail& tail, const Tail& other) {
  std::vector<Peak> fresh;
  auto next = tail.peaks.begin();
  for (const Peak& peak : other.peaks) {
    while (next != tail.peaks.end() && next->value > peak.value) ++next;
    if (next != tail.peaks.end() && next->value == peak.value) {
      (next++)->crowd += peak.crowd;
    } else {
      fresh.push_back(peak);
    }
  }
  for (const Peak& peak : fresh) tail.add(peak);
}

/// The observations of lanes that share a scale.
struct Pool : LaneObservation {
  void add(const LaneObservation& lane) {
    merge_tail(above, lane.above);
    merge_tail(below, lane.below);
    total += lane.total;
    nonzero += lane.nonzero;
    count += lane.count;
    lane_count = std::max(lane_count, lane.count);
  }

  double lane_count = 0;
};

/// The bound at which clipping the peaks adds as much squared error as the finer steps save.
double least_error_bound(const std::vector<Peak>& peaks, const Pool& pool) {
  constexpr double kMostClipping = 0.7;
  double affordable = pool.nonzero * pool.range().hull({}).span() / kRoundingShare;
  double bound = peaks[0].value;
  double crowd = 0;
  for (size_t index = 1; index < peaks.size() && affordable > 0; ++index) {
    crowd += std::max(peaks[index - 1].crowd, 1.0F);
    const double drop = std::min(bound - peaks[index].value, affordable / crowd);
    affordable -= drop * crowd;
    bound -= drop;
  }
  return std::max(bound, std::min<double>(peaks[0].value, kMostClipping * peaks[0].value));
}

/// How far one side of a range should reach. Beyond the highest peak, values are taken to thin out exponentially, at a
/// rate that shows in the gaps between the peaks and in their distance from the mean. The range goes on for as many of
/// those lengths as save more error than the coarser steps add.
double reach_of(const Tail& tail, double mean, const Pool& pool, int64_t samples, bool is_wide) {
  constexpr size_t kPeaksOfALimit = 4;
  constexpr double kMostLengths = 4;
  constexpr double kValuesThatRiseTogether = 8;
  const std::vector<Peak>& peaks = tail.peaks;
  const double top = peaks[0].value;
  // What sample after sample reaches exactly is a limit, such as a picture's white.
  if (peaks.size() >= kPeaksOfALimit && peaks[kPeaksOfALimit - 1].value == top) return top;

  const auto count = static_cast<double>(samples);
  double length = std::max(top - mean, 0.0) / (1 + 1.5 * std::log(pool.lane_count));
  if (const size_t known = std::min<size_t>(peaks.size(), samples); known > 2) {
    double gaps = 0;
    for (size_t index = 0; index < known; ++index) gaps += peaks[index].value - peaks[known - 1].value;
    length = (length + gaps / static_cast<double>(known - 1)) / 2;
  }
  length = std::max(length, std::abs(top) / (2 * count + 2));
  if (is_wide || length == 0) return top + kMostLengths * length;
  const double cost = std::max(pool.nonzero / kValuesThatRiseTogether, 1.0) * pool.range().hull({}).span();
  const double lengths = std::clamp(std::log(kRoundingShare * length / cost), 1.5 / std::sqrt(count), kMostLengths);
  return least_error_bound(peaks, pool) + lengths * length;
}

/// The finest scale that holds a range.
double scale_for(const Interval& range, int zero_point, bool is_weights) {
  const double above = range.high > 0 ? range.high / (127 - zero_point) : 0;
  return std::max(above, range.low < 0 ? -range.low / ((is_weights ? 127 : 128) + zero_point) : 0);
}

/// The one that coarsens the lanes the least.
int best_zero_point(const std::vector<Interval>& ranges) {
  int best = 0;
  double least = kUnbounded;
  for (int zero_point = -128; zero_point < 128; ++zero_point) {
    double cost = 0;
    for (const Interval& range : ranges) {
      const double share = scale_for(range, zero_point, false) / range.span();
      cost += share * share;
    }
    if (cost < least) std::tie(least, best) = std::pair(cost, zero_point);
  }
  return best;
}

}  // namespace

PerLane<Interval> choose_ranges(const StageNetwork& network, const Calibration& calibration, const Ties& ties,
                                const Widths& widths) {
  constexpr size_t kManyLanes = 8;
  constexpr double kValuesThatShowASign = 16;
  const std::vector<TiledBuffer>& buffers = network.buffers;
  const std::vector<double> rooms = choose_room(network, calibration, widths);
  const Observations& seen = calibration.seen;
  PerLane<Interval> least;
  PerLane<Interval> ranges;
  const std::vector<double> loudness = affordable_loudness(buffers, widths);
  for (BufferId id = 0; id < std::ssize(buffers); ++id) {
    const double affordable = widths.buffers[id] ? loudness[id] / rooms[id] : 0;
    least.push_back(borrow_ranges(calibration, id, buffers[id], affordable));
    ranges.emplace_back(seen.buffers[id].size());
  }
  // The drain's intercept is a word.
  PerLane<Interval> needed = ranges;
  for (const Stage& stage : network.stages) {
    for (size_t lane = 0; lane < stage.gain.size() && !stage.curve; ++lane) {
      if (stage.positive[lane] != stage.negative[lane]) needed[stage.result][lane] = Interval() + stage.intercept[lane];
    }
  }

  for (const std::vector<LaneId>& group : ties.scale_groups) {
    if (group.empty()) continue;
    Pool pool;
    Interval range;
    Interval bounds;
    Interval exact;
    bool is_wide = true;
    double room = kUnbounded;
    double depth = 0;
    for (const auto& [id, lane] : group) {
      is_wide &= widths.buffers[id];
      room = std::min(room, rooms[id]);
      bounds = bounds.hull(calibration.bounds[id][lane]);
      exact = exact.hull(needed[id][lane]);
      if (seen.filled_bounds[id] && !seen.has_masks[id]) exact = exact.hull(*seen.filled_bounds[id]);
      if (seen.has_masks[id]) {
        depth = std::max(depth, buffers[id].kind == BufferKind::Temporary ? kMaskDepth : kInputMaskDepth);
      }
      if (buffers[id].kind == BufferKind::Constant) {
        exact = exact.hull(seen.buffers[id][lane].range());
        continue;
      }
      pool.add(seen.buffers[id][lane]);
      range = range.hull(least[id][lane]);
    }
    // Many lanes that share a scale have told each other all that they could lend.
    if (group.size() >= kManyLanes && pool.nonzero > 0) range = {};
    if (pool.count > 0) {
      range = range.hull({-reach_of(pool.below, -pool.mean(), pool, seen.samples, is_wide),
                          reach_of(pool.above, pool.mean(), pool, seen.samples, is_wide)});
    }
    if (calibration.is_synthetic || (is_wide && pool.count < kValuesThatShowASign)) range = range.hull(range * -1);
    range = (range * room).hull(exact);
    if (depth > 0) range.low = std::min(range.low, std::min(exact.low, pool.range().low) - depth);
    range = range.within(bounds).hull(exact);
    for (const auto& [id, lane] : group) {
      const std::optional<ByteGrid>& grid = ties.grids[id];
      ranges[id][lane] = grid ? (Interval{-128, 127} + -grid->zero_point) * grid->step : range;
    }
  }
  return ranges;
}

void choose_scales(const PerLane<Interval>& ranges, const Ties& ties, int lanes, std::vector<DigitBuffer>& buffers) {
  // A lane that holds only zero must not coarsen those that it is added to.
  constexpr double kFinestScale = 1e-20;
  for (DigitBuffer& buffer : buffers) {
    buffer.zero_points.assign(buffer.blocks, 0);
    buffer.scales.assign(static_cast<size_t>(buffer.blocks) * lanes, 1);
  }
  for (const std::vector<LaneId>& group : ties.zero_groups) {
    std::vector<Interval> held;
    bool is_weights = false;
    for (const auto& [id, first] : group) {
      is_weights |= ties.is_weights[id];
      for (int lane = first; lane < first + lanes; ++lane) {
        const Interval& range = ranges[id][lane];
        const bool is_repeat = !held.empty() && held.back().low == range.low && held.back().high == range.high;
        if (range.span() > 0 && !is_repeat) held.push_back(range);
      }
    }
    const std::optional<ByteGrid>& grid = ties.grids[group[0].buffer];
    const int zero_point = grid ? grid->zero_point : is_weights ? 0 : best_zero_point(held);
    for (const auto& [id, first] : group) buffers[id].zero_points[first / lanes] = zero_point;
  }
  for (const std::vector<LaneId>& group : ties.scale_groups) {
    double scale = kFinestScale;
    for (const auto& [id, lane] : group) {
      const double own = scale_for(ranges[id][lane], buffers[id].zero_points[lane / lanes], ties.is_weights[id]);
      scale = std::max<double>(scale, ties.grids[id] ? ties.grids[id]->step : own);
    }
    for (const auto& [id, lane] : group) buffers[id].scales[lane] = static_cast<float>(scale);
  }
}

}  // namespace systola::int8
