#include "compiler/quantize/drain/drain_chain.h"

#include <limits>
#include <utility>

#include "arch/extended.h"
#include "compiler/quantize/piecewise_linear.h"

namespace systola {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// A curve that is flat at both ends needs to see no more than this.
constexpr float kFlatCurveRange = 15;

/// The largest factor from a sum's scale to a drain's: its multiplier with no shift.
double largest_drain_gain(const NumberFormat& format) {
  return std::ldexp(1 - std::ldexp(1.0, 2 - format.bits), format.fraction_bits - kDrainGuardBits);
}

/// The shift and multiplier that come nearest to a gain in the machine's units.
DrainParameters with_gain(double gain, const NumberFormat& format) {
  const auto multiplier = [&](int shift) {
    return std::llround(std::ldexp(gain, shift + format.bits - 1 + kDrainGuardBits - format.fraction_bits));
  };
  int shift = 0;
  while (shift < 31 && multiplier(shift + 1) == saturate(multiplier(shift + 1), format.bits)) ++shift;
  return {.shift = shift, .multiplier = static_cast<Scalar>(saturate(multiplier(shift), format.bits))};
}

}  // namespace

DrainChain::DrainChain(LaneValues offset, int channels)
    : channels_(channels),
      gain_(offset.size(), 1),
      offset_(std::move(offset)),
      inner_range_(gain_.size()),
      low_(gain_.size(), -kInfinity),
      high_(gain_.size(), kInfinity) {}

bool DrainChain::absorb(const Step& step, const LaneValues& range) {
  if (const auto* affine = std::get_if<step::Affine>(&step)) return absorb_affine(*affine);
  if (const auto* clamp = std::get_if<step::Clamp>(&step)) {
    for (LaneValues* bounds : {&low_, &high_}) {
      *bounds = per_lane(bounds->size(),
                         [&](size_t j) { return std::min(std::max((*bounds)[j], clamp->low[j]), clamp->high[j]); });
    }
    return true;
  }
  if (!is_linear() || !is_unbounded()) return false;
  inner_range_ = range;
  if (const auto* slope = std::get_if<step::Slope>(&step)) {
    slope_ = slope->slope;
    return true;
  }
  curve_ = std::get<step::Curve>(step).function;
  if (tail_slope(*curve_) == 0) {
    for (float& value : inner_range_) value = std::min(value, kFlatCurveRange);
  }
  return true;
}

bool DrainChain::absorb_affine(const step::Affine& affine) {
  const LaneValues& scale = affine.scale;
  const LaneValues& offset = affine.offset;
  if (curve_) {
    if (!all_lanes(channels_, [&](size_t j) { return scale[j] == scale[0] && offset[j] == offset[0]; })) return false;
    curve_gain_ *= scale[0];
    curve_offset_ = curve_offset_ * scale[0] + offset[0];
  } else {
    // Only a positive factor passes through a slope.
    if (!is_linear() && !all_lanes(channels_, [&](size_t j) { return scale[j] >= 0 && offset[j] == 0; })) return false;
    gain_ = times(gain_, scale);
    offset_ = per_lane(scale.size(), [&](size_t j) { return offset_[j] * scale[j] + offset[j]; });
    inner_range_ = magnitudes(times(inner_range_, scale));
  }
  for (size_t j = 0; j < scale.size(); ++j) {
    if (scale[j] < 0) std::swap(low_[j], high_[j]);
    for (float* bound : {&low_[j], &high_[j]}) {
      if (std::isfinite(*bound) || scale[j] != 0) *bound = *bound * scale[j] + offset[j];
    }
  }
  return true;
}

bool DrainChain::is_unbounded() const {
  return all_lanes(channels_, [&](size_t j) { return low_[j] == -kInfinity && high_[j] == kInfinity; });
}

bool DrainChain::is_shift() const {
  return is_linear() && is_unbounded() && all_lanes(channels_, [&](size_t j) { return gain_[j] == 1; });
}

LaneValues DrainChain::least_inner_scale(const LaneValues& sum_scale, const Grid& grid) const {
  // The shifted sum saturates at no less than twice the range, so an offset within the range cannot bring it back.
  return per_lane(gain_.size(), [&](size_t j) {
    return std::max(std::max(std::abs(offset_[j]), inner_range_[j]) / grid.largest(),
                    std::abs(gain_[j]) * sum_scale[j] / largest_drain_gain(grid.format()));
  });
}

LaneValues DrainChain::largest_by_table(const LaneValues& values) const {
  LaneValues largest(tables_);
  for (size_t j = 0; j < channels_; ++j) largest[j % tables_] = std::max(largest[j % tables_], values[j]);
  return per_lane(values.size(), [&](size_t j) { return largest[j % tables_]; });
}

LaneValues DrainChain::table_input_scale(const LaneValues& sum_scale, const Grid& grid) const {
  const LaneValues least = largest_by_table(least_inner_scale(sum_scale, grid));
  // At a power of two the table's segments end at small whole numbers, such as the corners of HardSwish.
  return per_lane(least.size(), [&](size_t j) { return std::exp2(std::ceil(std::log2(least[j]) - Grid::kSlack)); });
}

std::map<float, DrainTable> DrainChain::fit_tables(const LaneValues& input_scale, const Grid& grid) const {
  std::map<float, DrainTable> tables;
  for (const float scale : input_scale)
    tables.try_emplace(scale, curve_.value(), curve_gain_, curve_offset_, scale, grid);
  return tables;
}

void DrainChain::use_tables(int count) {
  if (tail_slope(curve_.value()) != 0) tables_ = std::min<size_t>(count, channels_);
}

LaneValues DrainChain::table_noise(const LaneValues& wanted, const LaneValues& sum_scale, const Grid& grid) const {
  const LaneValues input_scale = table_input_scale(sum_scale, grid);
  const LaneValues scale = largest_by_table(wanted);
  return per_lane(scale.size(), [&](size_t j) {
    return std::pow(grid.step() * std::hypot(curve_gain_ * input_scale[j], scale[j]), 2) / 12;
  });
}

LaneValues DrainChain::usable_scale(const LaneValues& wanted, const LaneValues& sum_scale, const Grid& grid) const {
  if (!curve_) return larger(wanted, least_inner_scale(sum_scale, grid));
  const LaneValues input_scale = table_input_scale(sum_scale, grid);
  const std::map<float, DrainTable> tables = fit_tables(input_scale, grid);
  LaneValues scale = largest_by_table(wanted);
  for (size_t j = 0; j < tables_; ++j) scale[j] = std::max(scale[j], tables.at(input_scale[j]).least_scale());
  return largest_by_table(scale);
}

action::DrainSettings DrainChain::settings(const LaneValues& sum_scale, const LaneValues& scale, int lanes,
                                           const Grid& grid) const {
  const NumberFormat& format = grid.format();
  action::DrainSettings settings{.parameters = BlockRows(scale.size() * kDrainParameterRows)};
  LaneValues inner_scale = scale;
  if (!slope_.empty()) settings.activation = DrainActivation::Slope;
  if (curve_) {
    inner_scale = table_input_scale(sum_scale, grid);
    settings.activation = DrainActivation::Table;
    const size_t table_lanes = std::cmp_greater(tables_, lanes) ? scale.size() : lanes;
    settings.table.resize(kTableParameterRows * table_lanes);
    const std::map<float, DrainTable> tables = fit_tables(inner_scale, grid);
    for (size_t j = 0; j < table_lanes; ++j) {
      const auto rows = tables.at(inner_scale[j]).rows(scale[j]);
      for (size_t row = 0; row < rows.size(); ++row) {
        settings.table[(j / lanes * kTableParameterRows + row) * lanes + j % lanes] = rows.at(row);
      }
    }
  }
  // Idle lanes keep parameters of zero, and so hold zero.
  for (size_t j = 0; j < channels_; ++j) {
    DrainParameters parameters = with_gain(static_cast<double>(gain_[j]) * sum_scale[j] / inner_scale[j], format);
    const double offset = std::ldexp(offset_[j] / inner_scale[j] / grid.step() + 0.5, kDrainGuardBits);
    parameters.offset = static_cast<int32_t>(std::llround(offset));
    parameters.slope = slope_.empty() ? 0 : drain_slope(slope_[j], format);
    parameters.low = grid.scalar(low_[j] / scale[j]);
    parameters.high = grid.scalar(high_[j] / scale[j]);
    const auto rows = drain_rows(parameters, format.bits);
    for (size_t row = 0; row < rows.size(); ++row) {
      settings.parameters[(j / lanes * kDrainParameterRows + row) * lanes + j % lanes] = rows.at(row);
    }
  }
  return settings;
}

}  // namespace systola
