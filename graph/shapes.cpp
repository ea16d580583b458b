#include "graph/shapes.h"

#include <algorithm>
#include <limits>

#include "graph/run_time_sizes.h"
#include "support/error.h"

namespace systola {
namespace {

template <typename T>
std::pair<int64_t, int64_t> range_of() {
  return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

}  // namespace

void check_shape(const Shape& shape) {
  if (shape.size() > kMaxRank) refuse("a tensor has {} axes; the limit is {}", shape.size(), kMaxRank);
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) refuse("the shape {} has a negative size", to_string(shape));
    if (size > kMaxTensorElements / count) {
      refuse(
          "a tensor of shape {} passes the limit of {} elements, and fits no architecture's dram0_depth or "
          "dram1_depth; use a smaller input or model",
          to_string(shape), kMaxTensorElements);
    }
    count *= std::max<int64_t>(size, 1);
  }
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  Shape result(std::max(left.size(), right.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const int64_t a = back <= left.size() ? left[left.size() - back] : 1;
    const int64_t b = back <= right.size() ? right[right.size() - back] : 1;
    if (!may_match(a, b) && a != 1 && b != 1) {
      refuse("shapes {} and {} do not broadcast: sizes {} and {} must be equal, or one of them 1", to_string(left),
             to_string(right), a, b);
    }
    result[result.size() - back] = a == 1 || (a == kRunTimeSize && b != 1) ? b : a;
  }
  return result;
}

ElementType in_whole_bytes(ElementType element) {
  if (element == ElementType::Int4 || element == ElementType::Int2) return ElementType::Int8;
  return element == ElementType::Uint4 || element == ElementType::Uint2 ? ElementType::Uint8 : element;
}

AxisSplit split_at_axis(const Shape& shape, int axis) {
  return {element_count({shape.begin(), shape.begin() + axis}), shape[axis],
          element_count({shape.begin() + axis + 1, shape.end()})};
}

std::pair<int64_t, int64_t> integer_range(ElementType element) {
  switch (element) {
    case ElementType::Bool: return range_of<bool>();
    case ElementType::Uint2: return {0, 3};
    case ElementType::Int2: return {-2, 1};
    case ElementType::Uint4: return {0, 15};
    case ElementType::Int4: return {-8, 7};
    case ElementType::Uint8: return range_of<uint8_t>();
    case ElementType::Int8: return range_of<int8_t>();
    case ElementType::Uint16: return range_of<uint16_t>();
    case ElementType::Int16: return range_of<int16_t>();
    case ElementType::Uint32: return range_of<uint32_t>();
    case ElementType::Int32: return range_of<int32_t>();
    case ElementType::Uint64: return {0, INT64_MAX};
    default: return range_of<int64_t>();
  }
}

}  // namespace systola
