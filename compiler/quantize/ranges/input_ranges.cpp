#include "compiler/quantize/ranges/input_ranges.h"

#include <functional>

namespace systola {
namespace {

/// A channel that is this many times as strong as most is an outlier, and says nothing of them.
constexpr double kOutlier = 4;

}  // namespace

LaneValues measured_input_range(const BufferObservation& seen, const SquaredGains& gains) {
  const LaneValues& peak = seen.peak;
  std::vector<double> strengths;
  for (size_t j = 0; j < peak.size(); ++j) {
    if (const double strength = peak[j] * std::sqrt(gains[j]); strength > 0) strengths.push_back(strength);
  }
  std::ranges::sort(strengths, std::greater());
  const double likely =
      strengths.empty() ? 0 : std::min(strengths[0], kOutlier * strengths[trusted_rank(strengths.size(), seen.count)]);
  const double loudest = std::ranges::max(peak);
  return per_lane(peak.size(), [&](size_t j) {
    const double borrowed = gains[j] > 0 && likely > 0 ? std::min(loudest, likely / std::sqrt(gains[j])) : loudest;
    return std::min<double>(kHeadroom * std::max<double>(peak[j], borrowed), seen.bound);
  });
}

}  // namespace systola
