#include <algorithm>

#include "graph/inference/inference.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"

namespace systola {
namespace {

/// The sizes with a number in place of their -1, if they have one.
Shape complete_sizes(const Shape& sizes, const Shape& from) {
  Shape shape = sizes;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  check_shape(shape);
  const int64_t rest = element_count(shape);
  if (open != shape.end() && rest > 0) *open = element_count(from) / rest;
  if (element_count(shape) != element_count(from)) {
    refuse("the {} elements of {} cannot take the shape {}", element_count(from), to_string(from), to_string(sizes));
  }
  return shape;
}

}  // namespace

TensorType RunTimeInference::operator()(const op::ShapeOf& /*shape_of*/) const {
  expect_inputs(1, 1);
  return {"", ElementType::Int64, {std::ssize(shape(0))}};
}

TensorType RunTimeInference::operator()(const op::Iota& /*iota*/) const {
  expect_inputs(1, 1);
  const std::optional<int64_t> count = known_integer(0);
  if (count) check_shape({*count});
  return {"", ElementType::Int64, {count.value_or(kRunTimeSize)}};
}

TensorType RunTimeInference::operator()(const op::ReshapeTo& /*reshape*/) const {
  expect_inputs(2, 2);
  if (is_floating(element(1)) || shape(1) != Shape{std::ssize(stated_.shape)}) {
    refuse("the shape must be {} integers, not {} {}", stated_.shape.size(), to_string(element(1)),
           to_string(shape(1)));
  }
  const Tensor* sizes = graph_.constant(inputs_[1]);
  if (sizes == nullptr || has_run_time_size(shape(0))) return like_first(stated_.shape);
  return like_first(complete_sizes(sizes->integers, shape(0)));
}

TensorType RunTimeInference::operator()(const op::ReduceAxis& reduce) const {
  expect_inputs(1, 1);
  expect_axis(reduce.axis);
  Shape result = shape(0);
  result[reduce.axis] = 1;
  return like_first(result);
}

TensorType RunTimeInference::operator()(const op::NonZero& /*non_zero*/) const {
  expect_inputs(1, 1);
  return {"", ElementType::Int64, {std::ssize(shape(0)), kRunTimeSize}};
}

TensorType RunTimeInference::operator()(const op::SelectBoxes& /*select*/) const {
  expect_inputs(5, 5);
  const Shape& scores = shape(1);
  if (!is_floating(element(0)) || !is_floating(element(1)) || scores.size() != 3 ||
      !std::ranges::equal(shape(0), Shape{scores[0], scores[2], 4}, may_match)) {
    refuse("boxes {} and scores {} must be floating-point, of shapes [batch,N,4] and [batch,classes,N]",
           to_string(shape(0)), to_string(scores));
  }
  for (const size_t setting : {2, 3, 4}) expect_scalar(setting, setting > 2);
  return {"", ElementType::Int64, {kRunTimeSize, 3}};
}

TensorType RunTimeInference::operator()(const op::Choose& /*choose*/) const {
  expect_inputs(3, 3);
  expect_same_element(1, 2);
  if (const std::optional<int64_t> holds = known_integer(0)) return {"", element(1), shape(*holds != 0 ? 1 : 2)};
  if (shape(1).size() != shape(2).size()) {
    refuse("its branches give {} and {}, which differ in rank", to_string(shape(1)), to_string(shape(2)));
  }
  Shape result = shape(1);
  std::ranges::transform(result, shape(2), result.begin(),
                         [](int64_t a, int64_t b) { return a == b ? a : kRunTimeSize; });
  return {"", element(1), result};
}

TensorType RunTimeInference::operator()(const op::Require& /*require*/) const {
  expect_inputs(2, 2);
  expect_scalar(1, false);
  return like_first(shape(0));
}

}  // namespace systola
