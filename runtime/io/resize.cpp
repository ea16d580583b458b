#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/io/codecs.h"
#include "runtime/io/picture.h"

namespace systola {
namespace {

/// The neighbouring rows or columns that make one of the resized picture.
struct Blend {
  size_t first = 0;
  std::vector<float> weights;
};

/// A triangle about the new pixel's centre, which widens as the picture shrinks. The edge repeats beyond the picture.
Blend blend_at(int index, int from_size, int to_size) {
  const double step = static_cast<double>(from_size) / to_size;
  const double radius = std::max(step, 1.0);
  const double centre = (index + 0.5) * step - 0.5;
  const auto low = static_cast<int>(std::floor(centre - radius)) + 1;
  const auto high = static_cast<int>(std::ceil(centre + radius)) - 1;
  const auto inside = [&](int at) { return static_cast<size_t>(std::clamp(at, 0, from_size - 1)); };

  Blend blend{inside(low), std::vector<float>(inside(high) - inside(low) + 1)};
  for (int at = low; at <= high; ++at) {
    blend.weights[inside(at) - blend.first] += static_cast<float>(1 - std::abs(at - centre) / radius);
  }
  const double sum = std::accumulate(blend.weights.begin(), blend.weights.end(), 0.0);
  for (float& weight : blend.weights) weight = static_cast<float>(weight / sum);
  return blend;
}

void blend_rows(const Picture& picture, const Blend& blend, std::vector<float>& row) {
  std::ranges::fill(row, 0.0F);
  const uint8_t* from = &picture.pixels[blend.first * row.size()];
  for (const float weight : blend.weights) {
    for (float& value : row) value += weight * static_cast<float>(*from++);
  }
}

}  // namespace

Picture resize_picture(Picture picture, int width, int height) {
  if (width == picture.width && height == picture.height) return picture;
  Picture resized = blank_picture(width, height, picture.channels, "the resized picture");
  std::vector<Blend> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = blend_at(x, picture.width, width);

  const size_t channels = picture.channels;
  std::vector<float> row(picture.width * channels);
  auto to = resized.pixels.begin();
  for (int y = 0; y < height; ++y) {
    blend_rows(picture, blend_at(y, picture.height, height), row);
    for (const Blend& column : columns) {
      for (size_t channel = 0; channel < channels; ++channel) {
        float sum = 0;
        for (size_t i = 0; i < column.weights.size(); ++i) {
          sum += column.weights[i] * row[(column.first + i) * channels + channel];
        }
        *to++ = static_cast<uint8_t>(std::min(std::lround(sum), 255L));
      }
    }
  }
  return resized;
}

}  // namespace systola
