#include "compiler/int8/quantize/room.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/int8/calibrate/bounds.h"
#include "compiler/int8/quantize/table.h"

namespace systola::int8 {
namespace {

constexpr double kLeastRoom = 1.125;
constexpr double kMostRoom = 8;
/// The room of two factors multiplies, and that around a singular curve takes from a range that is short already.
constexpr double kMostFactorRoom = 3;
constexpr double kMostSingularRoom = 1.5;
/// The relative RMS error that all the room together may cause.
constexpr double kSpentError = 2e-3;

/// Made-up samples say little, least of all about the inputs.
constexpr double kUnsampledRoom = 12;
constexpr double kUnsampledInputRoom = 48;
constexpr double kUnsampledNarrowRoom = 1.5;

/// The squared error of a lane of two digits, over the square of its range as the samples show it. The range is
/// somewhat wider than that, and leaving out the product of two low digits adds to the rounding.
constexpr double kWideVariance = 16.0 / 12 / 65535 / 65535;

/// The largest of a few values is far from the largest that there can be.
double narrow_room(const Calibration& calibration, const TiledBuffer& buffer) {
  constexpr double kFewValues = 32;
  constexpr double kMostNarrowRoom = 3;
  return std::min(kMostNarrowRoom, 1 + kFewValues / calibration.seen.values_of(buffer));
}

double allowed_error(const Widths& widths) {
  return kSpentError * kSpentError / (1.0 + static_cast<double>(std::ranges::count(widths.buffers, true)));
}

/// What a buffer of two digits without any room adds to the outputs' relative squared error.
double tight_error(const Calibration& calibration, BufferId id) {
  double error = 0;
  for (size_t lane = 0; lane < calibration.seen.buffers[id].size(); ++lane) {
    const double span = calibration.seen.buffers[id][lane].range().hull({}).span();
    error += calibration.sensitivity.buffers[id][lane] * span * span;
  }
  return kWideVariance * error;
}

/// A table's entries can be no closer than the steps of the sums, which grow with those of the sources.
void limit_room_before_table(const Stage& stage, const Calibration& calibration, std::vector<double>& room) {
  // With this much of the function's argument for one step of a source, the entries near zero are an eighth apart.
  constexpr double kCoarsestStep = 2;
  const auto largest = [](const std::vector<float>& values) {
    float most = 0;
    for (const float value : values) most = std::max(most, std::abs(value));
    return double{most};
  };
  const double gain = largest(stage.weights) * largest(stage.gain) * std::abs(stage.curve.value().inner);
  for (const BufferId input : stage_inputs(stage)) {
    Interval range;
    for (const LaneObservation& lane : calibration.seen.buffers[input]) range = range.hull(lane.range());
    room[input] = std::min(room[input], std::max(kLeastRoom, kCoarsestStep / (gain * range.span() / 255)));
  }
}

/// Weights of one digit share a step, so a source with more room than another takes bits from the other's weights.
void share_room(const Stage& stage, std::vector<double>& room) {
  const std::set<BufferId> sources = product_sources(stage);
  double least = kMostRoom;
  for (const BufferId source : sources) least = std::min(least, room[source]);
  for (const BufferId source : sources) room[source] = std::min(room[source], kLeastRoom * least);
}

}  // namespace

bool makes_factor(const Stage& stage) {
  if (!stage.curve) return false;
  const op::UnaryFunction function = stage.curve->function.function;
  return function == op::UnaryFunction::InverseSqrt ||
         (function == op::UnaryFunction::Reciprocal && stage.outline.pixels == 1);
}

std::vector<double> choose_room(const StageNetwork& network, const Calibration& calibration, const Widths& widths) {
  const double allowed = allowed_error(widths);
  std::vector<double> room;
  for (BufferId id = 0; id < std::ssize(network.buffers); ++id) {
    if (!widths.buffers[id]) {
      room.push_back(calibration.is_synthetic ? kUnsampledNarrowRoom : narrow_room(calibration, network.buffers[id]));
    } else if (calibration.is_synthetic) {
      room.push_back(network.buffers[id].kind == BufferKind::Input ? kUnsampledInputRoom : kUnsampledRoom);
    } else {
      room.push_back(std::clamp(std::sqrt(allowed / tight_error(calibration, id)), kLeastRoom, kMostRoom));
    }
  }
  if (calibration.is_synthetic) return room;

  for (const Stage& stage : network.stages) {
    if (stage.curve) limit_room_before_table(stage, calibration, room);
    const bool is_steep = stage.curve && is_singular(*stage.curve);
    if (is_steep) room[stage.result] = std::min(room[stage.result], kMostSingularRoom);
    // A norm should not care how loud its input is, and a quieter one has a larger factor.
    if (makes_factor(stage) && widths.buffers[stage.result]) room[stage.result] = kMostFactorRoom;
    // A product of two activations leaves out that of their low digits, which grows with the room of both.
    const bool is_tight = is_steep || stage.work == Work::ComputedTiles;
    if (!is_tight && stage.combination != Combination::Multiply) continue;
    for (const BufferId input : stage_inputs(stage)) {
      room[input] = std::min(room[input], is_tight ? kMostSingularRoom : kMostFactorRoom);
    }
  }
  for (size_t index = 0; index < network.stages.size(); ++index) {
    if (!network.stages[index].weights.empty() && !widths.weights[index]) share_room(network.stages[index], room);
  }
  return room;
}

std::vector<double> affordable_loudness(const std::vector<TiledBuffer>& buffers, const Widths& widths) {
  const double allowed = allowed_error(widths);
  std::vector<double> loudness;
  loudness.reserve(buffers.size());
  for (const TiledBuffer& buffer : buffers) loudness.push_back(std::sqrt(allowed / kWideVariance / buffer.channels));
  return loudness;
}

}  // namespace systola::int8
