#include "compiler/lower/window_stages.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace systola {
namespace {

size_t most_taps(op::Reduction reduction, const Target& target) {
  // Each tap of a maximum is a step of its own.
  if (reduction != op::Reduction::Sum) return 16;
  // A stock array rounds every product, and the errors of a stage add up. An extended one sums exactly, and only
  // splits to turn single vectors into runs.
  return target.has(Capability::WideSums) ? 64 : 9;
}

/// What the weights of a partial result may grow by: to an average of its own, if the window is one.
float partial_gain(const std::vector<op::WindowTap>& window, size_t parts) {
  double total = 0;
  for (const op::WindowTap& tap : window) total += std::abs(tap.weight);
  return total < 1.5 ? static_cast<float>(parts) : 1;
}

/// Returns the stage that makes `parts` partial results of each window, and leaves in `axis` the one that joins them.
/// Taps are dealt out in turn, so that neighbouring results read neighbouring inputs.
op::AxisWindows split_off_partials(op::AxisWindows& axis, size_t parts, op::Reduction reduction) {
  const size_t count = axis.windows.size();
  op::AxisWindows partials{axis.axis, std::vector<std::vector<op::WindowTap>>(count * parts)};
  for (size_t out = 0; out < count; ++out) {
    std::vector<op::WindowTap>& window = axis.windows[out];
    while (reduction != op::Reduction::Sum && window.size() < parts) window.push_back(window.back());
    const float gain = partial_gain(window, parts);
    for (size_t i = 0; i < window.size(); ++i) {
      partials.windows[i % parts * count + out].push_back({window[i].index, window[i].weight * gain});
    }
    window.clear();
    for (size_t part = 0; part < parts; ++part) window.push_back({static_cast<int64_t>(part * count + out), 1 / gain});
  }
  return partials;
}

bool has_one_weight(const op::AxisWindows& axis) {
  std::optional<float> weight;
  for (const auto& window : axis.windows) {
    for (const op::WindowTap& tap : window) {
      if (weight.value_or(tap.weight) != tap.weight) return false;
      weight = tap.weight;
    }
  }
  return true;
}

/// Whether `next`, over an axis of `in_size`, is better done together with `stage` than after it.
bool should_join(const op::Window& stage, const op::AxisWindows& next, int64_t in_size, size_t most) {
  // Every distinct weight takes a tile, and joining axes multiplies them.
  const auto is_uniform = [&](const op::AxisWindows& axis) {
    return stage.reduction != op::Reduction::Sum || has_one_weight(axis);
  };
  size_t taps = 1;
  for (const op::AxisWindows& axis : stage.axes) {
    if (axis.axis == next.axis || !is_uniform(axis)) return false;
    taps *= longest_window(axis);
  }
  const size_t next_taps = longest_window(next);
  if (!is_uniform(next) || taps * next_taps > most) return false;
  constexpr size_t kStoreAndLoad = 2;
  const size_t out_size = next.windows.size();
  return taps * next_taps * out_size <= (taps + kStoreAndLoad) * in_size + next_taps * out_size;
}

}  // namespace

size_t longest_window(const op::AxisWindows& axis) {
  size_t longest = 0;
  for (const auto& window : axis.windows) longest = std::max(longest, window.size());
  return longest;
}

std::vector<op::Window> plan_window_stages(const op::Window& window, Shape shape, const Target& target) {
  const size_t most = most_taps(window.reduction, target);
  // Outer axes have the longest runs, so they get the larger tensor: first when shrinking, last when growing.
  std::vector<op::AxisWindows> axes = window.axes;
  std::ranges::sort(axes, {}, [&](const op::AxisWindows& axis) {
    const bool grows = std::ssize(axis.windows) > shape[axis.axis];
    return std::pair(grows, grows ? -axis.axis : axis.axis);
  });

  std::vector<op::Window> stages;
  const auto append = [&](op::AxisWindows axis) {
    if (stages.empty() || !should_join(stages.back(), axis, shape[axis.axis], most)) {
      stages.push_back({window.reduction});
    }
    shape[axis.axis] = std::ssize(axis.windows);
    stages.back().axes.push_back(std::move(axis));
  };
  for (op::AxisWindows& axis : axes) {
    for (size_t taps = longest_window(axis); taps > most; taps = longest_window(axis)) {
      append(split_off_partials(axis, ceil_div(taps, most), window.reduction));
    }
    append(std::move(axis));
  }
  return stages;
}

}  // namespace systola
