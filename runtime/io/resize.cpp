#include "runtime/io/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "runtime/io/codecs.h"
#include "runtime/io/simd.h"

namespace systola {
namespace {

/// Of the new rows or columns from `begin` to `end`. Each is a triangle about its centre, and the edge repeats beyond
/// the picture.
Blends blends_of(int begin, int end, int from_size, int to_size, Resampling resampling) {
  const double step = static_cast<double>(from_size) / to_size;
  const double radius = resampling == Resampling::Averaging ? std::max(step, 1.0) : 1.0;
  const int taps = std::min(static_cast<int>(std::ceil(2 * radius)), from_size);
  Blends blends{static_cast<size_t>(taps)};
  blends.weights.resize(blends.taps * (end - begin));
  for (int index = begin; index < end; ++index) {
    const double centre = (index + 0.5) * step - 0.5;
    const int low = static_cast<int>(std::floor(centre - radius)) + 1;
    const int first = std::clamp(low, 0, from_size - taps);
    const auto weights = std::span(blends.weights).subspan(blends.taps * (index - begin), taps);
    for (int at = low; at < centre + radius; ++at) {
      weights[std::clamp(at - first, 0, taps - 1)] += static_cast<float>(1 - std::abs(at - centre) / radius);
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (float& weight : weights) weight = static_cast<float>(weight / sum);
    blends.firsts.push_back(first);
  }
  return blends;
}

}  // namespace

void resize_onto(const FrameView& frame, const Framing& framing, Resampling resampling, Picture& canvas) {
  const ImageSize& size = framing.resized;
  const int x_begin = std::max(0, -framing.left);
  const int y_begin = std::max(0, -framing.top);
  const int x_end = std::min(size.width, canvas.width - framing.left);
  const int y_end = std::min(size.height, canvas.height - framing.top);
  const size_t channels = canvas.channels;
  const size_t row_bytes = canvas.width * channels;
  uint8_t* to = canvas.pixels.data() + (y_begin + framing.top) * row_bytes + (x_begin + framing.left) * channels;
  if (size == framing.picture) {
    for (int y = y_begin; y < y_end; ++y) {
      std::copy_n(frame.row(y) + x_begin * channels, (x_end - x_begin) * channels, to + (y - y_begin) * row_bytes);
    }
    return;
  }
  blend_pixels(frame, blends_of(y_begin, y_end, frame.height, size.height, resampling),
               blends_of(x_begin, x_end, frame.width, size.width, resampling), to, row_bytes);
}

Picture resize_picture(Picture picture, int width, int height) {
  if (width == picture.width && height == picture.height) return picture;
  Picture resized = blank_picture(width, height, picture.channels, "the resized picture");
  resize_onto(picture.view(), {{picture.width, picture.height}, {width, height}}, Resampling::Averaging, resized);
  return resized;
}

}  // namespace systola
