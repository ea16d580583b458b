#include "compiler/int8/quantize/borrowing.h"

#include <algorithm>
#include <cmath>

namespace systola::int8 {
namespace {

/// What a buffer holds that was zero in every sample, such as the first state of a recurrent layer.
constexpr double kIdleRange = 8;

double quantile(std::vector<double> values, double share) {
  std::erase(values, 0.0);
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// One lane, on one side of zero.
struct Side {
  double top = 0;
  double second = 0;  ///< the peak of the next sample
  double crowd = 1;
  double effect = 0;
  double busy = 0;  ///< the share of its values that are not zero, and so are rounded

  double weight() const { return std::sqrt(effect * busy); }
};

/// Every lane reaches at least this loudness, and this factor beyond its own peak, but none passes `most`.
struct Floor {
  double loudness = 0;
  double factor = 0;
  double most = 0;

  double of(const Side& side, double peak) const {
    return side.effect > 0 ? std::min(most, std::max(factor * peak, loudness / side.weight())) : most;
  }
};

/// The error on all the samples, if each had been left out in its turn. Only a lane's highest can then be clipped.
double error_when_left_out(const std::vector<Side>& sides, const Floor& floor, double values, double levels) {
  // Values are clipped together and in one direction, and in the very channels that the input is about.
  constexpr double kHarmOfClipping = 16;
  double error = 0;
  for (const Side& side : sides) {
    const double step = std::max(side.top, floor.of(side, side.top)) / levels;
    const double excess = std::max(side.top - std::max(side.second, floor.of(side, side.second)), 0.0);
    error += side.effect * (values * side.busy * step * step / 12 + kHarmOfClipping * side.crowd * excess * excess);
  }
  return error;
}

Floor choose_floor(const std::vector<Side>& sides, const Calibration& calibration, int pixels, double levels,
                   double affordable) {
  constexpr double kLoudQuantile = 0.9;
  constexpr double kFewValues = 64;
  constexpr int64_t kSamplesToLeaveOut = 4;
  std::vector<double> loudnesses;
  Floor best;
  for (const Side& side : sides) {
    loudnesses.push_back(side.top * side.weight());
    best.most = std::max(best.most, side.top);
  }
  // The fewer the values, the closer to the loud lanes. The pixels of one sample tell less than as many samples would.
  const auto samples = static_cast<double>(calibration.seen.samples);
  const double share =
      calibration.is_synthetic ? 1 : std::min(1.0, std::cbrt(kFewValues / samples / std::pow(pixels, 0.7)));
  const double loudest = quantile(loudnesses, 1);
  best.loudness = share * std::min(loudest, 2 * quantile(loudnesses, kLoudQuantile));
  if (affordable > 0) best.loudness = std::max(best.loudness, std::min(affordable, 8 * loudest));
  if (affordable > 0 || calibration.seen.samples < kSamplesToLeaveOut || best.loudness == 0) return best;

  const double least_loudness = best.loudness;
  double least_error = kUnbounded;
  for (const double factor : {1.0, 1.25, 1.5, 2.0}) {
    for (const double more : {1.0, 1.4, 2.0, 2.8, 4.0, 8.0}) {
      const Floor floor{more * least_loudness, factor, best.most};
      const double error = error_when_left_out(sides, floor, samples * pixels, levels);
      if (error >= least_error) continue;
      least_error = error;
      best = floor;
    }
  }
  return best;
}

std::vector<Side> sides_of(const Calibration& calibration, BufferId id, int channels, Tail LaneObservation::*tail) {
  // A lane that is seldom busy still costs the weights that read it their bits.
  constexpr double kLeastBusy = 0.25;
  constexpr double kMostDoubt = 8;
  const std::vector<LaneObservation>& seen = calibration.seen.buffers[id];
  const std::vector<double>& effects = calibration.sensitivity.buffers[id];
  // A few probes can make an effect seem far smaller than it is.
  const double doubt = quantile(effects, 0.5) / std::max(calibration.sensitivity.probes, 1);
  std::vector<Side> sides;
  double busy = 0;
  for (int lane = 0; lane < channels; ++lane) {
    const std::vector<Peak>& peaks = (seen[lane].*tail).peaks;
    const auto peak = [&](size_t rank) { return rank < peaks.size() ? std::max(peaks[rank].value, 0.0F) : 0; };
    // The doubt must not make a lane in large units seem loud.
    const double effect = effects[lane] + std::min(doubt, kMostDoubt * effects[lane]);
    sides.push_back({peak(0), peak(1), peaks.empty() ? 1 : std::max(peaks[0].crowd, 1.0F), effect,
                     seen[lane].nonzero / std::max(seen[lane].count, 1.0)});
    busy += sides.back().busy / channels;
  }
  for (Side& side : sides) side.busy = std::max(side.busy, kLeastBusy * busy);
  return sides;
}

}  // namespace

std::vector<Interval> borrow_ranges(const Calibration& calibration, BufferId id, const TiledBuffer& buffer,
                                    double affordable) {
  const std::vector<LaneObservation>& seen = calibration.seen.buffers[id];
  Interval all;
  for (const LaneObservation& lane : seen) all = all.hull(lane.range());
  if (all.span() == 0) {
    return std::vector(seen.size(), calibration.seen.has_masks[id] ? Interval() : Interval{-kIdleRange, kIdleRange});
  }
  const std::vector<Side> above = sides_of(calibration, id, buffer.channels, &LaneObservation::above);
  const std::vector<Side> below = sides_of(calibration, id, buffer.channels, &LaneObservation::below);
  // Each side has its share of the levels, and answers for that share of the rounding.
  const auto floor_of = [&](const std::vector<Side>& sides, double extent) {
    return choose_floor(sides, calibration, buffer.pixels, 255 * std::sqrt(extent / all.span()), affordable);
  };
  const Floor high = floor_of(above, all.high);
  const Floor low = floor_of(below, -all.low);
  std::vector<Interval> ranges(seen.size());
  for (int lane = 0; lane < buffer.channels; ++lane) {
    ranges[lane] = {-low.of(below[lane], below[lane].top), high.of(above[lane], above[lane].top)};
  }
  return ranges;
}

}  // namespace systola::int8
