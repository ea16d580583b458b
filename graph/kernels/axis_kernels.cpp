#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/kernels/kernels.h"
#include "graph/shapes.h"

namespace systola::kernel {
namespace {

/// Reduces one window of a line whose elements lie `step` apart. Integer sums have no weights.
template <typename T>
T reduce(op::Reduction reduction, const std::vector<op::WindowTap>& taps, const T* line, int64_t step) {
  if (reduction == op::Reduction::Sum) {
    std::conditional_t<std::is_integral_v<T>, uint64_t, double> sum = 0;
    for (const op::WindowTap& tap : taps) {
      if constexpr (std::is_integral_v<T>) {
        sum += line[tap.index * step];
      } else {
        sum += double{tap.weight} * line[tap.index * step];
      }
    }
    return static_cast<T>(sum);
  }
  T best = line[taps[0].index * step];
  for (const op::WindowTap& tap : taps) {
    const T value = line[tap.index * step];
    best = reduction == op::Reduction::Max ? std::max(best, value) : std::min(best, value);
  }
  return best;
}

template <typename T>
std::vector<T> reduce_axis(op::Reduction reduction, const op::AxisWindows& along, const std::vector<T>& x,
                           const AxisSplit& split) {
  std::vector<T> reduced;
  reduced.reserve(split.outer * along.windows.size() * split.inner);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const T* plane = x.data() + outer * split.size * split.inner;
    for (const auto& taps : along.windows) {
      for (int64_t i = 0; i < split.inner; ++i) reduced.push_back(reduce(reduction, taps, plane + i, split.inner));
    }
  }
  return reduced;
}

void softmax_line(const float* x, int64_t size, int64_t step, bool logarithmic, float* y) {
  float largest = x[0];
  for (int64_t i = 0; i < size; ++i) largest = std::max(largest, x[i * step]);
  double sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += std::exp(x[i * step] - largest);
  for (int64_t i = 0; i < size; ++i) {
    const float shifted = x[i * step] - largest;
    y[i * step] = static_cast<float>(logarithmic ? shifted - std::log(sum) : std::exp(shifted) / sum);
  }
}

/// Whether position a of a line ranks before position b. The order is total even with NaN, as sorting requires.
template <typename T>
bool ranks_before(const op::TopIndices& top, const T* line, int64_t step, int64_t a, int64_t b) {
  const std::weak_ordering order = std::weak_order(line[a * step], line[b * step]);
  if (std::is_eq(order)) return top.last_first ? a > b : a < b;
  return top.largest == std::is_gt(order);
}

}  // namespace

void run(const op::Window& window, const Inputs& inputs, Tensor& result) {
  // Shrinking axes first keeps every intermediate tensor within the larger of the input and the result.
  std::vector<const op::AxisWindows*> order;
  for (const op::AxisWindows& along : window.axes) {
    const bool grows = std::ssize(along.windows) > inputs[0]->shape[along.axis];
    order.insert(grows ? order.end() : order.begin(), &along);
  }
  with_storage(result.element, [&](auto data) {
    const auto* current = &(inputs[0]->*data);
    Shape shape = inputs[0]->shape;
    for (const op::AxisWindows* along : order) {
      result.*data = reduce_axis(window.reduction, *along, *current, split_at_axis(shape, along->axis));
      shape[along->axis] = std::ssize(along->windows);
      current = &(result.*data);
    }
    if (order.empty()) result.*data = *current;
  });
}

void run(const op::Softmax& softmax, const Inputs& inputs, Tensor& result) {
  const auto [outers, size, inners] = split_at_axis(result.shape, softmax.axis);
  for (int64_t line = 0; line < outers * inners; ++line) {
    const int64_t start = line / inners * size * inners + line % inners;
    softmax_line(&inputs[0]->floats[start], size, inners, softmax.logarithmic, &result.floats[start]);
  }
}

void run(const op::TopIndices& top, const Inputs& inputs, Tensor& result) {
  const AxisSplit split = split_at_axis(inputs[0]->shape, top.axis);
  const int64_t count = result.shape[top.axis];
  std::vector<int64_t> order(split.size);
  with_storage(inputs[0]->element, [&](auto data) {
    for (int64_t line = 0; line < split.outer * split.inner; ++line) {
      const int64_t outer = line / split.inner;
      const int64_t inner = line % split.inner;
      const auto* values = &(inputs[0]->*data)[outer * split.size * split.inner + inner];
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + count, order.end(),
                        [&](int64_t a, int64_t b) { return ranks_before(top, values, split.inner, a, b); });
      for (int64_t i = 0; i < count; ++i) result.integers[(outer * count + i) * split.inner + inner] = order[i];
    }
  });
}

}  // namespace systola::kernel
