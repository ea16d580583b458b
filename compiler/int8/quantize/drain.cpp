#include "compiler/int8/quantize/drain.h"

#include <optional>
#include <utility>

#include "compiler/int8/calibrate/bounds.h"
#include "compiler/int8/quantize/table.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// Limits are approached only this closely, so that rounding does not pass them.
constexpr double kClose = 0.999;
constexpr double kLargestFactor = kClose * (1 << (kMultiplierBits - 1));  // also of a slope
constexpr double kLargestValue = kClose * (1 << (kValueBits - 1));
constexpr double kMultiplierUnit = 1 << kMultiplierShift;
constexpr double kSlopeUnit = 1 << kSlopeShift;
/// The units of v in one step of an operand's high digit.
constexpr double kAddedUnits = 256 * kAddedOperandGain;
constexpr double kMultipliedUnits = 256 * kMultipliedOperandGain;
/// Where the unit of v is free, a word has this many. The multiplier and the slope then both have some 14 bits.
constexpr double kUnitsOfAWord = 4;

int32_t field(double value, int bits) {
  const double limit = std::ldexp(1.0, bits - 1);
  return static_cast<int32_t>(std::rint(std::clamp(value, -limit, limit - 1)));
}

/// The range of one lane's operand; zero if it has none.
Interval operand_range(const StageContext& context, int lane) {
  const Source operand = context.operand(lane);
  const int lanes = context.network.lanes;
  return operand.tap < 0 ? Interval() : context.ranges[context.id_of(operand)][operand.block * lanes + lane % lanes];
}

Interval seen_values(const StageContext& context, int lane) {
  return value_range(context.network, context.stage(), lane, context.calibration.seen.sums[context.index][lane],
                     context.ranges);
}

/// The values of v in the samples, over all lanes.
Interval seen_arguments(const StageContext& context) {
  Interval arguments = kNothing;
  for (int lane = 0; lane < context.result().channels; ++lane) arguments = arguments.hull(seen_values(context, lane));
  return arguments;
}

CurveFit curve_fit(const StageContext& context) {
  return {context.stage().curve.value(), context.ranges[context.stage().result][0]};
}

double curve_reach(const StageContext& context) {
  const StageCurve& curve = context.stage().curve.value();
  const double seen = seen_arguments(context).magnitude();
  const double room = !is_singular(curve) ? 16 : context.calibration.is_synthetic ? 8 : 2;
  const double most = seen > 0 ? room * seen : room / std::abs(curve.inner);
  // A curve that the samples show only where it is flat still needs a unit.
  return std::max(curve_fit(context).settling_argument(most), 1e-6 * std::min(most, 1.0 / std::abs(curve.inner)));
}

/// As far as v must go for the result to fill its range. A very gentle slope need not fill it.
double line_reach(const StageContext& context, int lane) {
  constexpr double kGentle = 8;
  const Stage& stage = context.stage();
  const double positive = std::abs(stage.positive[lane]);
  const double negative = std::abs(stage.negative[lane]);
  if (positive == 0 && negative == 0) return 0;
  const Interval results = context.ranges[stage.result][lane] + -stage.intercept[lane];
  const double likely = std::max(kGentle * results.magnitude() / std::max(positive, negative),
                                 4 * seen_values(context, lane).magnitude());
  // Whichever end of the range the line heads for.
  const auto reach = [&](double slope) { return slope == 0 ? 0 : (slope > 0 ? results.high : results.low) / slope; };
  return std::min(likely, std::max({reach(stage.positive[lane]), reach(-stage.negative[lane]), 0.0}));
}

/// One lane of the drain.
class LaneDrain {
 public:
  LaneDrain(const StageContext& context, int lane, const Reach& reach, const LaneSum& sum, double loss = 0)
      : stage_(context.stage()),
        lane_(lane),
        reach_(reach),
        sum_(sum),
        gain_(stage_.gain[lane] * sum.unit),
        bias_(stage_.bias[lane]),
        positive_(stage_.positive[lane]),
        negative_(stage_.negative[lane]),
        intercept_(stage_.intercept[lane]),
        word_(context.result().scales[lane] / 256.0),
        zero_word_(word_of(static_cast<int8_t>(context.result().zero_points[lane / context.network.lanes]))),
        shift_(least_shift(largest_accumulator(sum, reach))) {
    if (const Source operand = context.operand(lane); operand.tap >= 0) {
      combination_ = stage_.combination;
      operand_scale_ = context.scales_of(operand)[lane % context.network.lanes];
      operand_zero_word_ = word_of(static_cast<int8_t>(context.buffer_of(operand).zero_points[operand.block]));
    }
    if (combination_ != Combination::Multiply) bias_ += stage_.gain[lane] * loss;
    if (!stage_.curve && positive_ == negative_ && positive_ != 0) bias_ += std::exchange(intercept_, 0) / positive_;
    const bool is_still = gain_ == 0 && combination_ != Combination::Add;
    is_constant_ = stage_.low[lane] == stage_.high[lane] || (!stage_.curve && (is_still || steepest() == 0));
  }

  bool is_constant() const { return is_constant_; }
  bool adds() const { return combination_ == Combination::Add; }

  /// The finest unit of v that the first half of the drain allows.
  double finest_unit() const {
    const double offset = std::abs(bias_ - gain_ * sum_.origin) / (kLargestValue - kAddedOperandGain * 32768);
    const double by_sums = combination_ == Combination::Multiply
                               ? std::abs(product_unit(shift_))
                               : std::abs(shifted_gain(shift_)) * kMultiplierUnit / kLargestFactor;
    return std::max({by_sums, offset, reach_.value / kLargestValue});
  }

  double operand_unit() const { return operand_scale_ / kAddedUnits; }

  /// The finest scale of results that the slopes can reach from that unit.
  double least_scale() const {
    return 256 * std::max(finest_unit(), adds() ? operand_unit() : 0) * steepest() * kSlopeUnit / kLargestFactor;
  }

  LaneParameters with_table(double unit) const {
    LaneParameters lane = limits();
    if (!is_constant_) set_first_half(lane, unit);
    return lane;
  }

  LaneParameters with_lines() const {
    LaneParameters lane = limits();
    if (is_constant_) {
      lane.intercept = word(intercept_ + bias_ * (bias_ < 0 ? negative_ : positive_));
      return lane;
    }
    double unit = std::max(finest_unit(), word_ / steepest() / kUnitsOfAWord);
    if (adds()) unit = operand_unit();
    int shift = shift_;
    if (combination_ == Combination::Multiply) {
      while (shift < kLargestShift && slope_of(steepest(), std::abs(product_unit(shift + 1))) < kLargestFactor) ++shift;
      unit = product_unit(shift);
    }
    // The rest makes up for the rounding of the steeper slope.
    const double slope = field(slope_of(steepest(), unit), kMultiplierBits);
    if (slope != 0) unit *= slope / slope_of(steepest(), unit);
    lane.positive = field(slope_of(unit > 0 ? positive_ : negative_, unit), kMultiplierBits);
    lane.negative = field(slope_of(unit > 0 ? negative_ : positive_, unit), kMultiplierBits);
    lane.intercept = word(intercept_);
    if (combination_ == Combination::Multiply) {
      lane.shift = shift;
      lane.multiplier = -kMultipliedOperandGain * operand_zero_word_;
      lane.offset = field(bias_ / unit + 0.5, kValueBits);
    } else {
      set_first_half(lane, unit);
    }
    return lane;
  }

 private:
  double steepest() const { return std::max(std::abs(positive_), std::abs(negative_)); }
  double slope_of(double slope, double unit) const { return slope * unit / word_ * kSlopeUnit; }
  int32_t word(double value) const { return field(value / word_ + zero_word_, kWordBits); }
  double shifted_gain(int shift) const { return std::ldexp(gain_, kShiftUnit * shift); }
  /// With Multiply the operand is the multiplier, which leaves no choice but the shift.
  double product_unit(int shift) const {
    return shifted_gain(shift) * operand_scale_ * kMultiplierUnit / kMultipliedUnits;
  }

  LaneParameters limits() const { return {.low = word(stage_.low[lane_]), .high = word(stage_.high[lane_])}; }

  /// The largest shift gives the multiplier the most bits, and the sums the most room.
  void set_first_half(LaneParameters& lane, double unit) const {
    const auto multiplier = [&](int shift) { return shifted_gain(shift) / unit * kMultiplierUnit; };
    while (lane.shift < kLargestShift && std::abs(multiplier(lane.shift + 1)) <= kLargestFactor / kClose - 1)
      ++lane.shift;
    lane.multiplier = field(multiplier(lane.shift), kMultiplierBits);
    const double origin = std::ldexp(sum_.origin, -kShiftUnit * lane.shift) * lane.multiplier / kMultiplierUnit;
    // The product is rounded down, by half a unit on average.
    lane.offset = field(bias_ / unit - origin - kAddedOperandGain * operand_zero_word_ + 0.49, kValueBits);
  }

  const Stage& stage_;
  int lane_;
  Reach reach_;
  LaneSum sum_;
  double gain_;  ///< from the accumulator to v
  double bias_;
  double positive_;
  double negative_;
  double intercept_;
  double word_;  ///< the real size of one
  int zero_word_;
  int shift_;  ///< the least
  Combination combination_ = Combination::None;
  double operand_scale_ = 0;
  int operand_zero_word_ = 0;
  bool is_constant_ = false;
};

std::vector<LaneDrain> lane_drains(const StageContext& context, const std::vector<Reach>& reaches,
                                   const SumFormat& sums, const std::vector<double>& losses) {
  const Stage& stage = context.stage();
  const bool has_origin = stage.work == Work::Maximum || stage.work == Work::LaneMaximum;
  SYSTOLA_CHECK(stage.combination != Combination::Multiply || !(stage.curve || has_origin),
                "stage '{}' multiplies a maximum, or before a curve", stage.outline.name);
  std::vector<LaneDrain> lanes;
  for (int lane = 0; lane < std::ssize(reaches); ++lane) {
    lanes.emplace_back(context, lane, reaches[lane], sums.lanes[lane], losses.empty() ? 0 : losses[lane]);
  }
  return lanes;
}

/// All lanes share it, and an operand dictates it.
struct TableUnit {
  TableUnit(const StageContext& context, const std::vector<LaneDrain>& lanes) {
    std::optional<double> dictated;
    for (const LaneDrain& lane : lanes) {
      if (lane.is_constant()) continue;
      finest = std::max(finest, lane.finest_unit());
      if (lane.adds()) dictated = lane.operand_unit();
    }
    chosen = dictated.value_or(curve_fit(context).aligned_unit(finest));
  }

  double finest = 1e-30;
  double chosen = 0;
};

}  // namespace

std::vector<Reach> find_reaches(const StageContext& context) {
  const Stage& stage = context.stage();
  const double of_curve = stage.curve ? curve_reach(context) : 0;
  std::vector<Reach> reaches;
  for (int lane = 0; lane < std::ssize(stage.gain); ++lane) {
    Reach& reach = reaches.emplace_back(Reach{.value = stage.curve ? of_curve : line_reach(context, lane)});
    const double gain = std::abs(stage.gain[lane]);
    if (gain == 0) continue;
    const double seen = context.calibration.seen.sums[context.index][lane].magnitude();
    const double alone = (reach.value + std::abs(stage.bias[lane])) / gain;
    const double operand = operand_range(context, lane).magnitude();
    if (stage.combination == Combination::Multiply) {
      reach.sum = std::max((context.calibration.is_synthetic ? 16 : 4) * seen, operand > 0 ? 4 * alone / operand : 0);
    } else {
      // A sum need not be able to cancel the whole of an operand, unless it has come near to that.
      reach.sum = std::min(alone + operand / gain, std::max(alone, 2 * seen));
    }
  }
  return reaches;
}

ScaleFloors find_scale_floors(const StageContext& context, const std::vector<Reach>& reaches, const SumFormat& sums) {
  const Stage& stage = context.stage();
  const std::vector<LaneDrain> lanes = lane_drains(context, reaches, sums, {});
  ScaleFloors floors{std::vector<double>(lanes.size()), std::vector<double>(lanes.size())};
  std::optional<TableUnit> table;
  if (stage.curve) {
    table.emplace(context, lanes);
    floors.result[0] = curve_fit(context).least_scale(std::max(table->finest, table->chosen), seen_arguments(context));
  }
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    if (lanes[lane].is_constant()) continue;
    if (!table) floors.result[lane] = lanes[lane].least_scale();
    if (!lanes[lane].adds()) continue;
    floors.operand[lane] = kAddedUnits * (table ? table->finest : lanes[lane].finest_unit());
    // A mask must carry the highest result down to the lowest.
    const Source operand = context.operand(lane);
    if (context.calibration.seen.has_masks[context.id_of(operand)] && stage.work != Work::LaneMaximum) {
      const int steps = std::max(128 + context.buffer_of(operand).zero_points[operand.block], 1);
      floors.operand[lane] = std::max(floors.operand[lane], reaches[lane].value * 2 / steps);
    }
  }
  return floors;
}

void write_drain(const StageContext& context, const std::vector<Reach>& reaches, const SumFormat& sums,
                 const std::vector<double>& losses, DigitStage& written) {
  const Stage& stage = context.stage();
  const std::vector<LaneDrain> lanes = lane_drains(context, reaches, sums, losses);
  if (stage.curve) {
    const double unit = TableUnit(context, lanes).chosen;
    written.table = curve_fit(context).lines(unit, context.result().scales[0], context.result().zero_points[0]);
    for (const LaneDrain& lane : lanes) written.parameters.push_back(lane.with_table(unit));
  } else {
    for (const LaneDrain& lane : lanes) written.parameters.push_back(lane.with_lines());
  }
  written.combination = stage.combination;
  written.operands = stage.operands;
  written.wide_operands = std::ranges::any_of(
      stage.operands, [&](const Source& operand) { return operand.tap >= 0 && context.buffer_of(operand).digits > 1; });
}

}  // namespace systola::int8
