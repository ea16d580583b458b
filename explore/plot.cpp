#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "arch/target.h"
#include "explore/explore.h"
#include "sim/profile/markup.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int kWidth = 720;
constexpr int kPanelHeight = 380;
constexpr int kLegendHeight = 50;
constexpr double kLeft = 76;
constexpr double kRight = kWidth - 24;
constexpr double kTop = 34;
constexpr double kBottom = kPanelHeight - 52;
/// For each of core_kinds(). People who are colour-blind can tell them apart.
constexpr std::array kColours = {"#0072b2", "#009e73", "#d55e00"};

/// A logarithmic one, which reaches a little beyond the values that it has seen.
class Axis {
 public:
  Axis(double from, double to) : from_(from), to_(to) {}

  void include(double value) {
    low_ = std::min(low_, value / kMargin);
    high_ = std::max(high_, value * kMargin);
  }

  double at(double value) const { return from_ + (to_ - from_) * std::log(value / low_) / std::log(high_ / low_); }

  /// At 1, 2 and 5 times the powers of ten, or at the powers alone if those are many.
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (auto exponent = static_cast<int>(std::floor(std::log10(low_))); std::pow(10, exponent) < high_; ++exponent) {
      for (const int digit : {1, 2, 5}) {
        const double value = digit * std::pow(10, exponent);
        if (value >= low_ && value <= high_ && (digit == 1 || high_ / low_ < 1e4)) values.push_back(value);
      }
    }
    return values;
  }

 private:
  static constexpr double kMargin = 1.6;

  double from_;
  double to_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = 0;
};

std::string text_at(double x, double y, const char* anchor, std::string_view text, const char* style = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'{}>{}</text>\n", x, y, anchor, style,
                     escape_markup(text));
}

std::string dot(double x, double y, const char* colour, const std::string& title) {
  return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}'><title>{}</title></circle>\n", x, y, colour,
                     title);
}

std::string square(double x, double y, const char* colour) {
  return fmt::format("<rect x='{:.1f}' y='{:.1f}' width='12' height='12' fill='none' stroke='{}'/>\n", x - 6, y - 6,
                     colour);
}

std::string ring(double x, double y) {
  return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='10' fill='none' stroke='black' stroke-width='2'/>\n", x, y);
}

const char* colour_of(const Design& design) {
  const std::vector<std::string> kinds = core_kinds();
  return kColours.at(std::ranges::find(kinds, Target(design.arch).family_name()) - kinds.begin());
}

/// A model that does nothing still gets a place.
double speed_of(const Design& design) { return 1 / std::max(design.seconds(), 1e-9); }

std::string panel(const Exploration& exploration, const Axis& x, const Axis& y) {
  std::string svg = text_at(kLeft, kTop - 10, "start", exploration.board->name, " font-weight='bold'");
  for (const double tick : x.ticks()) {
    svg += fmt::format("<path d='M{:.1f} {}V{}' stroke='#ddd'/>", x.at(tick), kTop, kBottom);
    svg += text_at(x.at(tick), kBottom + 16, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>", kLeft, y.at(tick), kRight);
    svg += text_at(kLeft - 6, y.at(tick) + 4, "end", fmt::format("{:.9g}", tick));
  }
  svg += fmt::format("<path d='M{} {}V{}H{}' fill='none' stroke='#555'/>\n", kLeft, kTop, kBottom, kRight);
  svg += text_at((kLeft + kRight) / 2, kBottom + 36, "middle", "DSPs");
  svg += text_at(-(kTop + kBottom) / 2, 16, "middle", "frames a second (estimated)", " transform='rotate(-90)'");

  for (const Design& design : exploration.trade_off) {
    const Architecture& arch = design.arch;
    const double left = x.at(design.resources.dsps);
    const double top = y.at(speed_of(design));
    svg += dot(left, top, colour_of(design),
               fmt::format("{0}x{0}, {1} local vectors, {2} accumulators", arch.array_size, arch.local_depth,
                           arch.accumulator_depth));
    if (arch == exploration.winner.arch) svg += ring(left, top);
  }
  for (const auto& [name, design] : exploration.presets) {
    if (!design) continue;
    const double left = x.at(design->resources.dsps);
    const double top = y.at(speed_of(*design));
    svg += square(left, top, colour_of(*design)) + text_at(left - 6, top + 20, "start", name);
  }
  return svg;
}

std::string legend(const std::vector<std::string>& models) {
  constexpr double kRow = 38;
  constexpr double kPitch = 110;
  std::string svg = text_at(kLeft, 18, "start", join(models, ", ") + (models.size() == 1 ? "" : " (geometric mean)"));
  double left = kLeft + 10;
  const auto add = [&](const std::string& mark, std::string_view name) {
    svg += mark + text_at(left + 15, kRow + 4, "start", name);
    left += kPitch;
  };
  const std::vector<std::string> kinds = core_kinds();
  for (size_t i = 0; i < kinds.size(); ++i) add(dot(left, kRow, kColours.at(i), kinds[i]), kinds[i]);
  add(square(left, kRow, "black"), "preset");
  add(ring(left, kRow), "winner");
  return svg;
}

}  // namespace

std::string plot_trade_offs(std::span<const Exploration> explorations) {
  // The panels share their axes, so that the boards can be compared.
  Axis x(kLeft, kRight);
  Axis y(kBottom, kTop);
  const auto include = [&](const Design& design) {
    x.include(design.resources.dsps);
    y.include(speed_of(design));
  };
  for (const Exploration& exploration : explorations) {
    std::ranges::for_each(exploration.trade_off, include);
    for (const Rival& preset : exploration.presets) {
      if (preset.design) include(*preset.design);
    }
  }
  std::string contents = explorations.empty() ? "" : legend(explorations.front().models);
  int height = kLegendHeight;
  for (const Exploration& exploration : explorations) {
    contents += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n", height, panel(exploration, x, y));
    height += kPanelHeight;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "font-size='12'>\n<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
      kWidth, height, contents);
}

}  // namespace systola
