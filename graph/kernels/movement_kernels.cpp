#include <algorithm>

#include "graph/kernels/kernels.h"
#include "graph/shapes.h"
#include "support/error.h"

namespace systola::kernel {
namespace {

/// In square blocks, so that a large weight matrix does not miss the cache on every element.
template <typename T>
void transpose_matrix(const std::vector<T>& from, int64_t rows, int64_t columns, std::vector<T>& to) {
  constexpr int64_t block = 32;
  for (int64_t top = 0; top < rows; top += block) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = top; row < std::min(top + block, rows); ++row) {
        to[column * rows + row] = from[row * columns + column];
      }
    }
  }
}

}  // namespace

Shape broadcast_strides(const Shape& shape, const Shape& target) {
  Shape strides(target.size());
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    strides[target.size() - back] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

int64_t position_of(int64_t index, int64_t size) {
  if (index < -size || index >= size) refuse("index {} lies outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

Cursor::Cursor(const Shape& shape, const Shape& strides) {
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] != 1) axes_.push_back({shape[i], strides[i]});
  }
}

Rows::Rows(Shape shape, const std::vector<Shape>& strides) : steps(strides.size()) {
  for (; !shape.empty(); shape.pop_back()) {
    const size_t axis = shape.size() - 1;
    if (shape[axis] == 1) continue;
    if (length == 1) std::ranges::transform(strides, steps.begin(), [&](const Shape& own) { return own[axis]; });
    const auto goes_on = [&](const Shape& own, int64_t step) { return own[axis] == step * length; };
    if (!std::ranges::equal(strides, steps, goes_on)) break;
    length *= shape[axis];
  }
  for (const Shape& own : strides) starts.emplace_back(shape, own);
}

void run(const op::Take& take, const Inputs& inputs, Tensor& result) {
  const AxisSplit split = split_at_axis(inputs[0]->shape, take.axis);
  with_storage(result.element, [&]<typename T>(std::vector<T> Tensor::*data) {
    const T* from = (inputs[0]->*data).data();
    T* to = (result.*data).data();
    const float fill = std::is_integral_v<T> && !(std::abs(take.fill) < 0x1p63F) ? 0 : take.fill;
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      if (split.inner == 1) {
        const T* row = from + outer * split.size;
        for (const int64_t index : take.indices) *to++ = index < 0 ? static_cast<T>(fill) : row[index];
        continue;
      }
      for (const int64_t index : take.indices) {
        to = index < 0 ? std::fill_n(to, split.inner, static_cast<T>(fill))
                       : std::copy_n(from + (outer * split.size + index) * split.inner, split.inner, to);
      }
    }
  });
}

void run(const op::Reshape& /*reshape*/, const Inputs& inputs, Tensor& result) {
  with_storage(result.element, [&](auto data) { result.*data = inputs[0]->*data; });
}

void run(const op::Transpose& transpose, const Inputs& inputs, Tensor& result) {
  const Tensor& x = *inputs[0];
  if (transpose.permutation == std::vector{1, 0}) {
    with_storage(x.element, [&](auto data) { transpose_matrix(x.*data, x.shape[0], x.shape[1], result.*data); });
    return;
  }
  const Shape strides = broadcast_strides(x.shape, x.shape);
  Shape permuted;
  for (const int axis : transpose.permutation) permuted.push_back(strides[axis]);
  Rows rows(result.shape, {permuted});
  with_storage(x.element, [&](auto data) {
    const auto length = static_cast<ptrdiff_t>(rows.length);
    const auto step = static_cast<ptrdiff_t>(rows.steps[0]);
    for (auto to = (result.*data).begin(); to != (result.*data).end(); to += length) {
      const auto* from = (x.*data).data() + rows.starts[0].next();
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < length; ++i) to[i] = from[i * step];
    }
  });
}

void run(const op::Concat& concat, const Inputs& inputs, Tensor& result) {
  const AxisSplit split = split_at_axis(result.shape, concat.axis);
  with_storage(result.element, [&](auto data) {
    auto to = (result.*data).begin();
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (const Tensor* part : inputs) {
        const int64_t length = part->shape[concat.axis] * split.inner;
        to = std::copy_n((part->*data).begin() + outer * length, length, to);
      }
    }
  });
}

void run(const op::Lookup& lookup, const Inputs& inputs, Tensor& result) {
  const Tensor& table = *inputs[0];
  const int64_t size = table.shape[lookup.axis];
  Shape strides = broadcast_strides(table.shape, result.shape);
  const int64_t step = std::exchange(strides[lookup.axis], 0);
  Cursor rows(result.shape, strides);
  Cursor indices = Cursor::broadcasting(inputs[1]->shape, result.shape);
  with_storage(result.element, [&](auto data) {
    for (auto& value : result.*data) {
      value = (table.*data)[rows.next() + position_of(inputs[1]->integers[indices.next()], size) * step];
    }
  });
}

}  // namespace systola::kernel
