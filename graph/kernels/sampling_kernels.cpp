// GridSample and RoiAlign, which read pictures at positions that are known only at run time.

#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/interpolation.h"
#include "graph/kernels/kernels.h"
#include "support/error.h"

namespace systola::kernel {
namespace {

using Taps = std::vector<op::WindowTap>;

/// The pixel that stands in for a position, or -1 for a zero.
int64_t pixel_at(const op::GridSample& sample, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  if (sample.outside == op::Outside::Zeros) return -1;
  if (sample.outside == op::Outside::Border || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  // A mirror on the outer pixel's edge shows that pixel twice, and one on its centre once.
  const int64_t period = 2 * (sample.align_corners ? size - 1 : size);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - (sample.align_corners ? 0 : 1);
}

/// Replaces each tap by those that sample one more axis at `coordinate`. Their indices grow into row-major offsets.
void extend_taps(const op::GridSample& sample, float coordinate, int64_t size, const Taps& taps, Taps& extended) {
  constexpr float kFarAway = 0x1p40F;
  constexpr float kCubicCoefficient = -0.75F;
  const auto length = static_cast<float>(size);
  float x = sample.align_corners ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
  x = std::isnan(x) ? -kFarAway : std::clamp(x, -kFarAway, kFarAway);
  if (sample.interpolation == op::Interpolation::Nearest) x = std::nearbyint(x);
  const bool cubic = sample.interpolation == op::Interpolation::Cubic;
  const int radius = cubic ? 2 : 1;
  extended.clear();
  for (int offset = 1 - radius; offset <= radius; ++offset) {
    const float distance = std::abs(x - std::floor(x) - static_cast<float>(offset));
    const float weight = cubic ? cubic_weight(kCubicCoefficient, distance) : 1 - distance;
    const int64_t pixel = pixel_at(sample, static_cast<int64_t>(std::floor(x)) + offset, size);
    if (pixel < 0 || weight == 0) continue;
    for (const op::WindowTap& tap : taps) extended.push_back({tap.index * size + pixel, tap.weight * weight});
  }
}

/// For each bin along one side of a box, two taps for each of its samples.
std::vector<Taps> bin_taps(const op::RoiAlign& align, float start, float end, int64_t bins, int64_t size) {
  constexpr float kMostSamples = 4096;
  const float bin = (align.half_pixel ? end - start : std::max(end - start, 1.0F)) / static_cast<float>(bins);
  const float samples = align.samples > 0 ? static_cast<float>(align.samples) : std::ceil(bin);
  if (!(samples <= kMostSamples)) {
    refuse("a box from {} to {} needs more than {} samples along a bin", start, end, kMostSamples);
  }
  if (align.half_pixel) start -= 0.5F;
  std::vector<Taps> taps(bins);
  for (int64_t i = 0; i < bins; ++i) {
    for (float sample = 0; sample < samples; ++sample) {
      const float x = start + static_cast<float>(i) * bin + (sample + 0.5F) * bin / samples;
      const bool inside = x >= -1 && x <= static_cast<float>(size);
      const double within = inside ? std::clamp<double>(x, 0, static_cast<double>(size - 1)) : 0;
      const auto low = static_cast<int64_t>(within);
      const auto fraction = static_cast<float>(within - std::floor(within));
      taps[i].push_back({low, inside ? 1 - fraction : 0});
      taps[i].push_back({std::min(low + 1, size - 1), fraction});
    }
  }
  return taps;
}

/// ONNX defines the maximum over the weighted corners of the samples, not over the samples.
float reduce_bin(const op::RoiAlign& align, const float* plane, int64_t width, const Taps& rows, const Taps& columns) {
  if (rows.empty() || columns.empty()) return 0;
  float total = align.averages ? 0 : -INFINITY;
  for (const op::WindowTap& row : rows) {
    for (const op::WindowTap& column : columns) {
      const float value = row.weight * column.weight * plane[row.index * width + column.index];
      total = align.averages ? total + value : std::max(total, value);
    }
  }
  return align.averages ? total * 4 / static_cast<float>(rows.size() * columns.size()) : total;
}

}  // namespace

void run(const op::GridSample& sample, const Inputs& inputs, Tensor& result) {
  const Tensor& x = *inputs[0];
  const auto [batch, channels, pixels] = split_at_axis(x.shape, 1);
  const int64_t points = split_at_axis(result.shape, 1).inner;
  const int64_t axes = std::ssize(x.shape) - 2;
  Taps taps;
  Taps extended;
  for (int64_t point = 0; point < batch * points; ++point) {
    taps.assign(1, {});
    for (int64_t axis = 0; axis < axes; ++axis) {
      extend_taps(sample, inputs[1]->floats[(point + 1) * axes - 1 - axis], x.shape[axis + 2], taps, extended);
      taps.swap(extended);
    }
    const int64_t first = point / points * channels;
    for (int64_t plane = first; plane < first + channels; ++plane) {
      float& sum = result.floats[plane * points + point % points];
      for (const op::WindowTap& tap : taps) sum += tap.weight * x.floats[plane * pixels + tap.index];
    }
  }
}

void run(const op::RoiAlign& align, const Inputs& inputs, Tensor& result) {
  const Tensor& x = *inputs[0];
  const auto [batch, channels, pixels] = split_at_axis(x.shape, 1);
  auto next = result.floats.begin();
  for (int64_t i = 0; i < result.shape[0]; ++i) {
    const float* box = &inputs[1]->floats[4 * i];
    const std::vector<Taps> rows = bin_taps(align, box[1], box[3], result.shape[2], x.shape[2]);
    const std::vector<Taps> columns = bin_taps(align, box[0], box[2], result.shape[3], x.shape[3]);
    const int64_t first = position_of(inputs[2]->integers[i], batch) * channels;
    for (int64_t plane = first; plane < first + channels; ++plane) {
      for (const Taps& row : rows) {
        for (const Taps& column : columns)
          *next++ = reduce_bin(align, &x.floats[plane * pixels], x.shape[3], row, column);
      }
    }
  }
}

}  // namespace systola::kernel
