#include "sim/profile/charts.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "arch/isa/memory_name.h"
#include "arch/target.h"
#include "sim/profile/markup.h"
#include "sim/profile/time_series.h"

namespace systola {
namespace {

constexpr int kWideChart = 1120;
constexpr int kNarrowChart = 550;
constexpr int kNarrowHeight = 270;
constexpr int kAxisHeight = 22;

/// A rectangle to plot in.
struct Frame {
  double left;
  double top;
  double width;
  double height;

  double x(double share) const { return left + share * width; }
  double y(double share) const { return top + (1 - share) * height; }
};

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / std::max(1.0, static_cast<double>(whole));
}

std::string svg(const char* id, int width, double height, const std::string& contents) {
  return fmt::format("<svg id='{}' viewBox='0 0 {} {}' role='img'>{}</svg>\n", id, width, height, contents);
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>", x, y, anchor, escape_markup(text));
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format("<path class='rule' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>", x1, y1, x2, y2);
}

std::string backdrop(const Frame& frame) {
  return fmt::format("<rect class='backdrop' x='{}' y='{}' width='{}' height='{}'/>", frame.left, frame.top,
                     frame.width, frame.height);
}

/// A backdrop with its name to the left.
std::string track(const Frame& frame, std::string_view name) {
  return backdrop(frame) + label(frame.left - 8, frame.y(0.5) + 4, "end", name);
}

/// The area under a series, where `full` reaches the frame's top.
std::string area(const Frame& frame, const Series& series, double full, const char* colour) {
  std::string path = fmt::format("M{} {}", frame.left, frame.y(0));
  for (int64_t bin = 0; bin < std::ssize(series); ++bin) {
    path += fmt::format("V{:.1f}H{:.1f}", frame.y(series[bin] / full), frame.x(ratio(bin + 1, std::ssize(series))));
  }
  return fmt::format("<path fill='{}' d='{}V{}Z'/>\n", colour, path, frame.y(0));
}

/// Round numbers of cycles under a frame.
std::string time_axis(const Frame& frame, int64_t cycles) {
  constexpr double kTickSpacing = 90;
  int64_t step = 1;
  for (int i = 0; ratio(step, cycles) * frame.width < kTickSpacing; ++i) step = i % 3 == 1 ? step * 5 / 2 : step * 2;
  std::string text = label(frame.left - 8, frame.y(0) + 16, "end", "cycle");
  for (int64_t cycle = 0; ratio(cycle, cycles) * frame.width < frame.width - kTickSpacing / 2; cycle += step) {
    const double x = frame.x(ratio(cycle, cycles));
    text += rule(x, frame.y(0), x, frame.y(0) + 4) + label(x, frame.y(0) + 16, "middle", with_commas(cycle));
  }
  return text;
}

std::string layer_band(const Frame& frame, const Profile& profile) {
  constexpr double kLetterWidth = 6.5;
  constexpr size_t kShortestLabel = 6;
  std::string text = track(frame, "layers");
  int64_t start = 0;
  for (const LayerSpan& span : profile.spans) {
    const LayerProfile& layer = profile.layers[span.layer];
    const double x = frame.x(ratio(start, profile.summary.cycles));
    const double width = frame.x(ratio(span.end, profile.summary.cycles)) - x;
    start = span.end;
    if (width < 0.2) continue;
    text += fmt::format(
        "<rect class='layer{}' x='{:.1f}' y='{}' width='{:.1f}' height='{}'><title>{}: {} cycles</title></rect>",
        span.layer % 2, x, frame.top, width, frame.height, escape_markup(layer.name), with_commas(layer.cycles()));
    const auto letters = static_cast<size_t>(width / kLetterWidth);
    if (letters < kShortestLabel) continue;
    text += label(x + width / 2, frame.y(0.5) + 4, "middle", printable(layer.name, letters - 3));
  }
  return text;
}

/// Busy at the bottom, and what the array waited for stacked above it.
std::string state_stack(const Frame& frame, const Profile& profile, int bins) {
  std::string text;
  Series stack(bins);
  for (int i = 0; i < kArrayStateCount; ++i) {
    const auto state = static_cast<ArrayState>((static_cast<int>(ArrayState::Busy) + i) % kArrayStateCount);
    if (profile.total.cycles_in(state) == 0) continue;
    std::ranges::transform(stack, state_series(profile, state, bins), stack.begin(), std::plus());
    text.insert(0, area(frame, stack, 1, state_colour(state)));
  }
  return track(frame, "array") + text;
}

/// Powers of two from `low` to `high`, evenly spaced.
struct LogAxis {
  int low;
  int high;

  double share(double value) const { return std::clamp((std::log2(value) - low) / (high - low), 0.0, 1.0); }
};

}  // namespace

const char* state_colour(ArrayState state) {
  constexpr std::array kColours = {"#e69f00", "#f0d442", "#d55e00", "#8c564b",
                                   "#cc79a7", "#2a7ab9", "#009e73", "#9aa3ad"};
  return kColours.at(static_cast<size_t>(state));
}

std::string timeline_chart(const Profile& profile) {
  constexpr int kBins = 1000;
  Frame frame{100, 0, kWideChart - 100, 20};
  std::string text = layer_band(frame, profile);
  const auto next_track = [&](double height) { frame = {frame.left, frame.y(0) + 4, frame.width, height}; };
  next_track(90);
  text += state_stack(frame, profile, kBins);
  for (const Unit unit :
       {Unit::Weights, Unit::Vector, Unit::Dram0Read, Unit::Dram0Write, Unit::Dram1Read, Unit::Dram1Write}) {
    const Series activity = unit_series(profile, unit, kBins);
    if (std::ranges::max(activity) == 0) continue;
    next_track(20);
    text += track(frame, profile.program.unit_name(unit)) +
            area(frame, activity, 1, state_colour(static_cast<ArrayState>(unit)));
  }
  return svg("timeline", kWideChart, frame.y(0) + kAxisHeight, text + time_axis(frame, profile.summary.cycles));
}

std::string roofline_chart(const Profile& profile, const Architecture& arch) {
  const Frame frame{50, 18, kNarrowChart - 70, kNarrowHeight - 54};
  const auto peak = static_cast<double>(profile.summary.peak_products);
  const Target target(arch, profile.summary.bus);
  const MemorySystem& memory = target.memory;
  // A mover of the 8-bit core spreads its bursts over all ports, and moves a vector a cycle at most.
  const double channel_bytes = target.has(Capability::Digits)
                                   ? std::min(memory.ports * memory.beat_bytes, arch.vector_bytes())
                                   : memory.beat_bytes;
  // Bytes on the channels that share the bandwidth count for as many on one channel as would take equally long.
  const double shared_weight = channel_bytes / memory.bytes_per_cycle;
  const auto ridge = static_cast<int>(std::log2(peak / channel_bytes));
  const int top = ceil_log2(static_cast<int64_t>(peak)) + 1;
  const LogAxis across{ridge - 6, ridge + 10};
  const LogAxis up{top - 8, top};
  const auto x = [&](double intensity) { return frame.x(across.share(intensity)); };
  const auto y = [&](double rate) { return frame.y(up.share(rate)); };

  std::string text = backdrop(frame) + label(0, 11, "start", "MACs a cycle") +
                     label(frame.x(0.5), kNarrowHeight - 4, "middle", "MACs a byte on the busiest DRAM channel");
  for (int power = across.low; power <= across.high; power += 2) {
    const double value = std::exp2(power);
    text += rule(x(value), frame.y(1), x(value), frame.y(0));
    text += label(x(value), frame.y(0) + 15, "middle", fmt::format("{:.{}g}", value, power < 0 ? 2 : 7));
  }
  for (int power = up.low + 1; power < up.high; power += 2) {
    const double value = std::exp2(power);
    text += rule(frame.x(0), y(value), frame.x(1), y(value));
    text += label(frame.left - 6, y(value) + 4, "end", fmt::format("{:g}", value));
  }
  const double foot = std::max(std::exp2(across.low), std::exp2(up.low) / channel_bytes);
  text += fmt::format("<path class='roof' d='M{:.1f} {:.1f}L{:.1f} {:.1f}H{}'/>", x(foot), y(foot * channel_bytes),
                      x(peak / channel_bytes), y(peak), frame.x(1));
  for (const LayerProfile& layer : profile.layers) {
    if (layer.macs == 0 || layer.made_products == 0 || layer.cycles() == 0) continue;
    const int64_t shared_bytes =
        std::llround(shared_weight * static_cast<double>(layer.read_bytes() + layer.written_bytes()));
    const double rate = peak * layer.utilization(profile.summary.peak_products);
    const double intensity =
        ratio(std::min(layer.macs, layer.made_products), std::max(std::ranges::max(layer.dram_bytes), shared_bytes));
    text += fmt::format(
        "<circle cx='{:.1f}' cy='{:.1f}' r='{:.1f}'><title>{}: {:.1f} MACs a cycle, {:.1f} a byte</title></circle>\n",
        x(intensity), y(rate), 2.5 + 14 * std::sqrt(ratio(layer.cycles(), profile.summary.cycles)),
        escape_markup(layer.name), rate, intensity);
  }
  return svg("roofline", kNarrowChart, kNarrowHeight, text);
}

std::string memory_chart(const Profile& profile, const Artifacts& artifacts) {
  constexpr int kBins = 500;
  std::vector memories{Memory::Local, Memory::Accumulator, Memory::Dram0};
  if (profile.program.int8_instructions() != nullptr) std::erase(memories, Memory::Accumulator);
  const double pitch = (kNarrowHeight - kAxisHeight) / static_cast<double>(memories.size());
  Frame frame{44, 18 - pitch, kNarrowChart - 44, pitch - 20};
  std::string text;
  for (const Memory memory : memories) {
    frame.top += pitch;
    const Series live = memory_series(profile, artifacts, memory, kBins);
    const int64_t most = std::llround(std::ranges::max(live));
    const int64_t depth = artifacts.arch.depth(memory);
    // DRAM is so deep that its use would not show against its size.
    const int64_t full = memory == Memory::Dram0 ? std::max<int64_t>(most, 1) : depth;
    text +=
        label(frame.left, frame.top - 5, "start",
              fmt::format("{}: up to {} of {} vectors", memory_name(memory), with_commas(most), with_commas(depth)));
    text += backdrop(frame) + area(frame, live, static_cast<double>(full), state_colour(ArrayState::Busy));
  }
  return svg("memory", kNarrowChart, kNarrowHeight, text + time_axis(frame, profile.summary.cycles));
}

}  // namespace systola
