#include "compiler/onnx/operators/quantized/parameters.h"

namespace systola::onnx_import {

ValueId spread(GraphBuilder& builder, ValueId parameter, ValueId x, int64_t given_axis, int64_t block) {
  const Shape own = builder.shape(parameter);
  if (element_count(own) == 1) return builder.reshape(parameter, {});
  Shape shape = builder.shape(x);
  const auto rank = static_cast<int>(shape.size());
  const int axis = resolve_axis(given_axis, rank);
  const int64_t size = shape[axis];
  if (block > 0) shape[axis] = size / block + (size % block != 0 ? 1 : 0);
  if (own != (block > 0 ? shape : Shape{size})) {
    refuse("a scale or zero point of shape {} does not suit axis {} of {}", to_string(own), axis,
           to_string(builder.shape(x)));
  }
  if (block > 0) return take(builder, parameter, axis, size, [&](int64_t i) { return i / block; });
  return align(builder, parameter, axis, rank);
}

ValueId narrow(GraphBuilder& builder, ValueId integers, int64_t least, int64_t greatest) {
  const auto [low, high] = integer_range(builder.element(integers));
  if (least > low) integers = with_scalar(builder, BinaryFunction::Max, integers, static_cast<double>(least));
  return greatest < high ? with_scalar(builder, BinaryFunction::Min, integers, static_cast<double>(greatest))
                         : integers;
}

}  // namespace systola::onnx_import
