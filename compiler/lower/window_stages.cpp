#include "compiler/lower/window_stages.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/ir/geometry/runs.h"

namespace systola {
namespace {

size_t most_taps(op::Reduction reduction, const Target& target) {
  // Each tap of a maximum is a step of its own.
  if (reduction != op::Reduction::Sum) return 16;
  // The window engine's sums hold this many of the largest products.
  if (target.has(Capability::WindowEngine)) return 4096;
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

std::optional<ConvAxis> sliding_window(const op::AxisWindows& axis, int64_t in_size) {
  const auto& windows = axis.windows;
  const auto longest = std::ranges::max_element(windows, {}, [](const auto& window) { return window.size(); });
  if (llvm::any_of(windows, [](const auto& window) { return window.empty(); })) return std::nullopt;
  ConvAxis sliding{.in_size = in_size, .out_size = std::ssize(windows), .kernel = std::ssize(*longest)};
  if (sliding.kernel > 1) sliding.dilation = (*longest)[1].index - longest->front().index;
  // Padding cuts later windows at their ends, and earlier ones at their starts.
  if (longest + 1 != windows.end()) {
    sliding.stride = longest[1].front().index - longest->front().index;
  } else if (longest != windows.begin()) {
    sliding.stride = longest->back().index - longest[-1].back().index;
  }
  sliding.pad = (longest - windows.begin()) * sliding.stride - longest->front().index;
  if (sliding.stride < 1 || sliding.dilation < 1) return std::nullopt;

  std::vector<std::vector<int64_t>> reached(windows.size());
  for (int64_t tap = 0; tap < sliding.kernel; ++tap) {
    for (const Pair& pair : sliding.pairs(tap)) reached[pair.out].push_back(pair.in);
  }
  const auto is_same = [](const op::WindowTap& tap, int64_t index) { return tap.index == index && tap.weight != 0; };
  for (const auto& [window, indices] : llvm::zip(windows, reached)) {
    if (!std::ranges::equal(window, indices, is_same)) return std::nullopt;
  }
  return sliding;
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
