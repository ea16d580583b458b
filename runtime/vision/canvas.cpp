#include "runtime/vision/canvas.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_easy_font.h>

namespace systola {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr Colour kWhite = {255, 255, 255};
constexpr int kFontHeight = 10;
constexpr size_t kLongestName = 40;

/// Steps of the golden angle keep the hues of neighbouring classes far apart. All are dark enough for white text.
Colour colour_of(int64_t class_index) {
  const double hue = 2.399963 * static_cast<double>(class_index);
  Colour colour{};
  for (int i = 0; i < 3; ++i) colour[i] = static_cast<uint8_t>(std::lround(105 + 100 * std::cos(hue - 2.094395 * i)));
  return colour;
}

/// The side of one dot of the font, in pixels.
int dot_size(const Picture& picture) { return std::max(1, (picture.width + picture.height + 280) / 560); }

void fill(Picture& picture, int left, int top, int right, int bottom, const Colour& colour) {
  for (int64_t y = std::max(top, 0); y < std::min(bottom, picture.height); ++y) {
    for (int64_t x = std::max(left, 0); x < std::min(right, picture.width); ++x) {
      std::ranges::copy(colour, &picture.pixels[(y * picture.width + x) * 3]);
    }
  }
}

std::array<int, 4> rounded(const std::array<double, 4>& box) {
  std::array<int, 4> sides{};
  std::ranges::transform(box, sides.begin(), [](double side) { return static_cast<int>(std::lround(side)); });
  return sides;
}

void draw_text(Picture& picture, int left, int top, std::string text) {
  struct Corner {
    float x, y, z;
    uint32_t colour;
  };
  constexpr size_t kMostStrokesOfALetter = 16;
  std::vector<std::array<Corner, 4>> strokes(text.size() * kMostStrokesOfALetter);
  const auto room = static_cast<int>(strokes.size() * sizeof strokes[0]);
  strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(), room));
  const auto place = [dot = dot_size(picture)](int origin, float dots) {
    return origin + dot * static_cast<int>(dots);
  };
  for (const std::array<Corner, 4>& stroke : strokes) {
    fill(picture, place(left, stroke[0].x), place(top, stroke[0].y), place(left, stroke[2].x), place(top, stroke[2].y),
         kWhite);
  }
}

}  // namespace

void tint(Picture& picture, int64_t pixel, int64_t class_index) {
  thread_local std::pair<int64_t, Colour> last = {0, colour_of(0)};
  if (last.first != class_index) last = {class_index, colour_of(class_index)};
  for (int i = 0; i < 3; ++i) picture.pixels[3 * pixel + i] = (picture.pixels[3 * pixel + i] + last.second[i]) / 2;
}

void draw_box(Picture& picture, const Sighting& object) {
  const auto [left, top, right, bottom] = rounded(object.box);
  const int line = dot_size(picture) + 1;
  const Colour colour = colour_of(object.class_index);
  fill(picture, left, top, right, top + line, colour);
  fill(picture, left, bottom - line, right, bottom, colour);
  fill(picture, left, top, left + line, bottom, colour);
  fill(picture, right - line, top, right, bottom, colour);
}

void draw_label(Picture& picture, const Sighting& sighting) {
  const bool is_ascii = std::ranges::all_of(sighting.name, [](char letter) { return letter >= ' ' && letter <= '~'; });
  const std::string name = is_ascii ? sighting.name : fmt::format("class {}", sighting.class_index);
  std::string text = fmt::format("{} {:.2f}", name.substr(0, kLongestName), sighting.score);
  const int dot = dot_size(picture);
  const int width = dot * (stb_easy_font_width(text.data()) + 3);
  const int height = dot * (kFontHeight + 2);
  const std::array<int, 4> box = rounded(sighting.box);
  const int left = std::max(0, std::min(box[0], picture.width - width));
  const int top = box[1] >= height ? box[1] - height : box[1];
  fill(picture, left, top, left + width, top + height, colour_of(sighting.class_index));
  draw_text(picture, left + 2 * dot, top + 2 * dot, text);
}

}  // namespace systola
