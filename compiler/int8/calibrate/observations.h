#pragma once

// What the samples show of a network. None of it grows with their number.

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/int8/calibrate/interval.h"
#include "compiler/int8/reference/evaluate_stages.h"

namespace systola::int8 {

/// The largest value of one lane in one sample.
struct Peak {
  float value = 0;
  float crowd = 1;  ///< about how many of the sample's values come close to it
};

/// The highest peaks of any number of lanes and samples, the highest first.
struct Tail {
  static constexpr size_t kPeaks = 8;

  void add(const Peak& peak);

  std::vector<Peak> peaks;
};

struct LaneObservation {
  Tail above;
  Tail below;  ///< of the values' negatives
  double total = 0;
  double nonzero = 0;
  double count = 0;

  double mean() const { return count > 0 ? total / count : 0; }
  /// Zero if nothing was seen.
  Interval range() const { return count > 0 ? Interval{-below.peaks[0].value, above.peaks[0].value} : Interval(); }
};

struct Observations {
  /// How many values of a buffer the samples showed.
  double values_of(const TiledBuffer& buffer) const {
    return static_cast<double>(samples) * buffer.pixels * buffer.channels;
  }

  int64_t samples = 0;
  PerLane<LaneObservation> buffers;
  PerLane<Interval> sums;  ///< for each stage
  /// For each buffer, whether it holds masks: values so low that the Exp that they lead to gives zero. They are left
  /// out of its observations, and may saturate.
  std::vector<bool> has_masks;
  /// For each buffer, the bounds of an input that is known to come near them.
  std::vector<std::optional<Interval>> filled_bounds;
  std::vector<bool> is_bytes;  ///< whether such a one held only 256 evenly spaced values, from bound to bound
};

/// The buffers whose values reach nothing but Exp, and that by way of maxima, or as the operands of sums.
std::vector<bool> find_maskable(const StageNetwork& network);

/// Gathers Observations from the runs of a StageEvaluator.
class Observer {
 public:
  Observer(const StageNetwork& network, std::vector<std::optional<Interval>> filled_bounds);

  void see_buffer(BufferId buffer, const Table& values);
  void see_sums(int stage, const Table& sums);

  Observations finish(int64_t samples);

 private:
  const StageNetwork& network_;
  Observations seen_;
  std::vector<bool> may_hold_masks_;
  PerLane<float> lowest_;  ///< with the masks
};

}  // namespace systola::int8
