#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "graph/kernels/kernels.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::kernel {
namespace {

struct Box {
  Box(const float* numbers, bool centred) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const float first = numbers[axis];
      const float second = numbers[axis + 2];
      low[axis] = centred ? first - second / 2 : std::min(first, second);
      high[axis] = centred ? first + second / 2 : std::max(first, second);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

float intersection_over_union(const Box& a, const Box& b) {
  float shared = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    shared *= std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0F);
  }
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

/// The positions of the scores above a threshold, best first.
std::vector<int64_t> rank_scores(const float* scores, int64_t count, float threshold) {
  std::vector<int64_t> order;
  for (int64_t i = 0; i < count; ++i) {
    if (scores[i] > threshold) order.push_back(i);
  }
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  return order;
}

}  // namespace

void run(const op::ShapeOf& /*shape_of*/, const Inputs& inputs, Tensor& result) { result.integers = inputs[0]->shape; }

void run(const op::Iota& /*iota*/, const Inputs& /*inputs*/, Tensor& result) {
  std::iota(result.integers.begin(), result.integers.end(), int64_t{0});
}

void run(const op::ReshapeTo& /*reshape*/, const Inputs& inputs, Tensor& result) { run(op::Reshape{}, inputs, result); }

void run(const op::ReduceAxis& reduce, const Inputs& inputs, Tensor& result) {
  const int64_t size = inputs[0]->shape[reduce.axis];
  if (size == 0 && reduce.reduction != op::Reduction::Sum) {
    const bool largest = reduce.reduction == op::Reduction::Max;
    const auto [least, greatest] = integer_range(result.element);
    std::ranges::fill(result.floats, largest ? -INFINITY : INFINITY);
    std::ranges::fill(result.integers, largest ? least : greatest);
    return;
  }
  std::vector<op::WindowTap> taps(size);
  for (int64_t i = 0; i < size; ++i) taps[i].index = i;
  run(op::Window{reduce.reduction, {{reduce.axis, {taps}}}}, inputs, result);
}

void run(const op::NonZero& /*non_zero*/, const Inputs& inputs, Tensor& result) {
  const Tensor& x = *inputs[0];
  std::vector<int64_t> offsets;
  for (int64_t i = 0, count = x.size(); i < count; ++i) {
    if (x.at(i) != 0) offsets.push_back(i);
  }
  for (int axis = 0; axis < std::ssize(x.shape); ++axis) {
    const AxisSplit split = split_at_axis(x.shape, axis);
    for (const int64_t offset : offsets) result.integers.push_back(offset / split.inner % split.size);
  }
  result.shape[1] = std::ssize(offsets);
}

void run(const op::SelectBoxes& select, const Inputs& inputs, Tensor& result) {
  const Tensor& scores = *inputs[1];
  const int64_t classes = scores.shape[1];
  const int64_t count = scores.shape[2];
  const int64_t most = inputs[2]->integers[0];
  const float most_overlap = inputs[3]->floats[0];
  for (int64_t row = 0; count > 0 && row < scores.shape[0] * classes; ++row) {
    std::vector<Box> kept;
    for (const int64_t index : rank_scores(&scores.floats[row * count], count, inputs[4]->floats[0])) {
      if (std::ssize(kept) >= most) break;
      const Box box(&inputs[0]->floats[(row / classes * count + index) * 4], select.centred);
      const auto hides = [&](const Box& better) { return intersection_over_union(box, better) > most_overlap; };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      result.integers.insert(result.integers.end(), {row / classes, row % classes, index});
    }
  }
  result.shape[0] = std::ssize(result.integers) / 3;
}

void run(const op::Choose& /*choose*/, const Inputs& inputs, Tensor& result) {
  run(op::Reshape{}, {inputs[inputs[0]->integers[0] != 0 ? 1 : 2]}, result);
}

void run(const op::Require& require, const Inputs& inputs, Tensor& result) {
  if (inputs[1]->integers[0] == 0) refuse("{}", printable(require.message, require.message.size()));
  run(op::Reshape{}, inputs, result);
}

}  // namespace systola::kernel
