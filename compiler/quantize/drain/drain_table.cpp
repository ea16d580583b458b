#include "compiler/quantize/drain/drain_table.h"

#include "compiler/quantize/drain/drain_chain.h"

namespace systola {

Scalar drain_slope(double slope, const NumberFormat& format) {
  return static_cast<Scalar>(saturate(std::llround(std::ldexp(slope, format.bits - 3)), format.bits));
}

DrainTable::DrainTable(const op::Unary& curve, float gain, float offset, float input_scale, const Grid& grid)
    : grid_(grid) {
  constexpr int kMostPoints = 16;
  const int bits = grid.format().bits;
  const Scalar end = 1 << (bits - 1);
  for (Scalar first = -end, next = first; first < end; first = next) {
    const int entry = table_entry(first, bits);
    for (Scalar stride = end; stride > 0; stride /= 2) {
      if (next + stride < end && table_entry(next + stride, bits) == entry) next += stride;
    }
    ++next;
    const int points = std::min(next - first, kMostPoints);
    Line& line = lines_.at(entry);
    line.middle = (first + next - 1) * grid.step() / 2;
    double spread = 0;
    for (int point = 0; point < points; ++point) {
      const double distance = ((point + 0.5) / points - 0.5) * (next - first) * grid.step();
      const double y = gain * evaluate(curve, static_cast<float>((line.middle + distance) * input_scale)) + offset;
      line.value += y / points;
      line.slope += y * distance;
      spread += distance * distance;
    }
    line.slope = spread > 0 ? line.slope / spread : 0;
  }
}

float DrainTable::least_scale() const {
  double least = 0;
  for (const Line& line : lines_) {
    const double intercept = line.value - line.slope * line.middle;
    least = std::max({least, std::abs(line.slope) / kSteepestDrainSlope, 1.05 * std::abs(intercept) / grid_.largest()});
  }
  return static_cast<float>(least);
}

std::array<Scalar, kTableParameterRows> DrainTable::rows(float scale) const {
  std::array<Scalar, kTableParameterRows> rows{};
  size_t row = 0;
  for (const Line& line : lines_) {
    const Scalar slope = drain_slope(line.slope / scale, grid_.format());
    const double intercept = line.value / scale - std::ldexp(slope, 3 - grid_.format().bits) * line.middle;
    rows.at(row++) = grid_.scalar(intercept);
    rows.at(row++) = slope;
  }
  return rows;
}

}  // namespace systola
