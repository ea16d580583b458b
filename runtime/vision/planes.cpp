#include "runtime/vision/planes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/io/codecs.h"
#include "runtime/vision/canvas.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// How far rounding may move a probability, or a sum of them.
constexpr double kProbabilityMargin = 0.05;

/// The share of a picture's range by which a model may overshoot it.
constexpr double kOvershoot = 0.5;

/// Of the finite values that `value` gives for each pixel and channel.
template <typename Value>
std::pair<double, double> range_of(const Planes& planes, Value value) {
  std::pair<double, double> range = {HUGE_VAL, -HUGE_VAL};
  for (int64_t pixel = 0; pixel < planes.height * planes.width; ++pixel) {
    for (int64_t channel = 0; channel < planes.channels; ++channel) {
      const double found = value(pixel, channel);
      if (std::isfinite(found)) range = {std::min(range.first, found), std::max(range.second, found)};
    }
  }
  return range;
}

std::pair<double, double> range_of(const Tensor& tensor, const Planes& planes) {
  return range_of(planes, [&](int64_t pixel, int64_t channel) { return planes.at(tensor, pixel, channel); });
}

bool are_probabilities(std::pair<double, double> range) {
  return range.first >= -kProbabilityMargin && range.second <= 1 + kProbabilityMargin;
}

std::vector<int64_t> classes_of(const Tensor& output, const Planes& planes) {
  if (planes.channels == 1) return output.integers;
  std::vector<int64_t> classes(planes.height * planes.width);
  for (int64_t pixel = 0; pixel < std::ssize(classes); ++pixel) {
    for (int64_t channel = 1; channel < planes.channels; ++channel) {
      if (planes.at(output, pixel, channel) > planes.at(output, pixel, classes[pixel])) classes[pixel] = channel;
    }
  }
  return classes;
}

}  // namespace

double Planes::sample(const Tensor& tensor, ImageSize input, double x, double y) const {
  const auto locate = [](double position, int from, int64_t to) {
    const auto last = static_cast<double>(to - 1);
    const double place = std::clamp(position * (last + 1) / from - 0.5, 0.0, last);
    const auto low = static_cast<int64_t>(place);
    return std::tuple(low, std::min(low + 1, to - 1), place - static_cast<double>(low));
  };
  const auto [left, right, across] = locate(x, input.width, width);
  const auto [top, bottom, down] = locate(y, input.height, height);
  return std::lerp(std::lerp(at(tensor, top * width + left, 0), at(tensor, top * width + right, 0), across),
                   std::lerp(at(tensor, bottom * width + left, 0), at(tensor, bottom * width + right, 0), across),
                   down);
}

std::optional<Planes> planes_of(const Shape& shape, const PictureInput& input) {
  if ((shape.size() != 3 && shape.size() != 4) || shape[0] < 1) return std::nullopt;
  const auto misfit = [&](const Planes& planes) {
    if (planes.channels < 1 || planes.height < 2 || planes.width < 2) return HUGE_VAL;
    const double proportions = static_cast<double>(planes.width) / static_cast<double>(planes.height);
    return std::abs(std::log(proportions * input.size().height / input.size().width));
  };
  Planes planes{1, shape[1], shape[2]};
  if (shape.size() == 4) {
    planes = {shape[1], shape[2], shape[3], true};
    Planes other{shape[3], shape[1], shape[2], false};
    if (!input.has_channels_first()) std::swap(planes, other);
    if (misfit(other) < misfit(planes)) planes = other;
  }
  // A detector's table has three axes too, but nothing like the picture's proportions.
  const double most_misfit = shape.size() == 3 ? std::log(1.5) : 10;
  return misfit(planes) < most_misfit ? std::optional(planes) : std::nullopt;
}

bool is_mask(const Tensor& output, const Planes& planes, const PictureInput& input) {
  const bool may_be_colours = planes.channels == 3 || planes.channels == input.channels();
  if (!is_floating(output.element)) return output.element != ElementType::Uint8 || !may_be_colours;
  if (planes.channels == 1) return input.channels() > 1 && are_probabilities(range_of(output, planes));
  if (!may_be_colours) return true;
  const auto [least, most] = range_of({1, planes.height, planes.width}, [&](int64_t pixel, int64_t /*channel*/) {
    double sum = 0;
    for (int64_t channel = 0; channel < planes.channels; ++channel) sum += planes.at(output, pixel, channel);
    return sum;
  });
  return least > 1 - kProbabilityMargin && most < 1 + kProbabilityMargin;
}

void draw_mask(Picture& picture, const Tensor& output, const Planes& planes, const PictureInput& input,
               const Framing& framing) {
  const ImageSize size = input.size();
  const bool is_soft = planes.channels == 1 && is_floating(output.element);
  const double threshold = is_soft && are_probabilities(range_of(output, planes)) ? 0.5 : 0;
  const std::vector<int64_t> classes = classes_of(output, planes);
  for (int64_t pixel = 0; pixel < int64_t{picture.width} * picture.height; ++pixel) {
    const int64_t row = pixel / picture.width;
    const double x = framing.input_x(static_cast<double>(pixel % picture.width) + 0.5);
    const double y = framing.input_y(static_cast<double>(row) + 0.5);
    if (x < 0 || y < 0 || x >= size.width || y >= size.height) continue;
    const auto cell = [](double position, int from, int64_t to) {
      return std::min(static_cast<int64_t>(position * static_cast<double>(to) / from), to - 1);
    };
    const int64_t found =
        is_soft ? static_cast<int64_t>(planes.sample(output, size, x, y) > threshold)
                : classes[cell(y, size.height, planes.height) * planes.width + cell(x, size.width, planes.width)];
    if (found > 0) tint(picture, pixel, found - 1);
  }
}

Picture to_picture(const Tensor& output, const Planes& planes, const PictureInput& input) {
  if (planes.channels != 1 && planes.channels != 3 && planes.channels != 4) {
    refuse("the first output has {}, so it is no picture; draw it as a mask", counted(planes.channels, "channel"));
  }
  const auto undone = [&](int64_t pixel, int64_t channel) {
    return input.byte_of(planes.at(output, pixel, channel), static_cast<int>(channel) % input.channels());
  };
  const auto [least_undone, most_undone] = range_of(planes, undone);
  const bool undoes = is_floating(output.element) && planes.channels >= input.channels() &&
                      least_undone > -255 * kOvershoot && most_undone < 255 * (1 + kOvershoot) &&
                      most_undone - least_undone > 2;
  auto [least, most] = range_of(output, planes);
  if (output.element == ElementType::Uint8) std::tie(least, most) = std::pair(0, 255);
  const double step = most > least ? (most - least) / 255 : 1;

  Picture picture = blank_picture(planes.width, planes.height, 3, "the output");
  for (int64_t pixel = 0; pixel < planes.height * planes.width; ++pixel) {
    for (int colour = 0; colour < 3; ++colour) {
      const int channel = planes.channels == 1 ? 0 : input.colour_of(colour);
      const double value = undoes ? undone(pixel, channel) : (planes.at(output, pixel, channel) - least) / step;
      picture.pixels[3 * pixel + colour] = value > 0 ? std::lround(std::min(value, 255.0)) : 0;
    }
  }
  return picture;
}

}  // namespace systola
