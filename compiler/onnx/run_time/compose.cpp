#include "compiler/onnx/run_time/compose.h"

#include <algorithm>

#include "compiler/onnx/operators/compose.h"
#include "graph/run_time_sizes.h"

namespace systola::onnx_import::run_time {

Sizes sizes_of(GraphBuilder& builder, ValueId x) {
  const Shape shape = builder.graph().shape(x);
  if (has_run_time_size(shape)) return elements_of(builder, builder.add(op::ShapeOf{}, {x}));
  Sizes sizes;
  for (const int64_t size : shape) sizes.push_back(Integers::number(builder, size));
  return sizes;
}

Integers product(GraphBuilder& builder, std::span<const Integers> sizes) {
  if (sizes.empty()) return Integers::number(builder, 1);
  return sizes.size() == 1 ? sizes[0] : sizes[0] * product(builder, sizes.subspan(1));
}

ValueId reshape(GraphBuilder& builder, ValueId x, const Sizes& sizes) {
  TensorType stated{"", builder.element(x), {}};
  std::vector<ValueId> entries;
  for (const Integers& size : sizes) {
    stated.shape.push_back(size.known().value_or(kRunTimeSize));
    entries.push_back(builder.reshape(size.id(), {1}));
  }
  const ValueId list = entries.empty() ? integer_constant(builder, {0}, {}) : builder.add(op::Concat{}, entries);
  stated.shape = infer_result(builder.graph(), op::ReshapeTo{}, {x, list}, stated).shape;
  const bool fixed = !has_run_time_size(stated.shape) && !has_run_time_size(builder.graph().shape(x));
  return fixed ? builder.reshape(x, stated.shape) : builder.add(op::ReshapeTo{}, {x, list}, stated);
}

ValueId flatten(GraphBuilder& builder, ValueId x) {
  return builder.rank(x) == 1 ? x : reshape(builder, x, {Integers::number(builder, -1)});
}

ValueId squeeze(GraphBuilder& builder, ValueId x, const std::vector<int>& axes) {
  const Sizes sizes = sizes_of(builder, x);
  Sizes kept;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      kept.push_back(sizes[axis]);
    } else if (sizes[axis].known().value_or(1) != 1) {
      refuse("axis {} of {} cannot be dropped, since its size is not 1", axis, to_string(builder.graph().shape(x)));
    }
  }
  return axes.empty() ? x : reshape(builder, x, kept);
}

ValueId unsqueeze(GraphBuilder& builder, ValueId x, std::vector<int> axes) {
  Sizes sizes = sizes_of(builder, x);
  std::ranges::sort(axes);
  for (const int axis : axes) sizes.insert(sizes.begin() + axis, Integers::number(builder, 1));
  return axes.empty() ? x : reshape(builder, x, sizes);
}

Integers positions(const Integers& count) { return {count.builder(), count.builder().add(op::Iota{}, {count.id()})}; }

ValueId along(const Integers& list, int axis, int rank) {
  std::vector<int> others = axes_from(0, rank);
  std::erase(others, axis);
  return unsqueeze(list.builder(), list.id(), others);
}

ValueId pick(ValueId x, int axis, const Integers& list) {
  GraphBuilder& builder = list.builder();
  const Tensor* fixed = builder.graph().constant(list.id());
  const int64_t size = builder.graph().shape(x)[axis];
  if (fixed != nullptr && std::ranges::all_of(fixed->integers, [&](int64_t i) { return i >= 0 && i < size; })) {
    return builder.add(op::Take{axis, fixed->integers}, {x});
  }
  return builder.add(op::Lookup{axis}, {x, along(list, axis, builder.rank(x))});
}

ValueId expand(GraphBuilder& builder, ValueId x, const Sizes& sizes) {
  const auto rank = static_cast<int>(sizes.size());
  x = unsqueeze(builder, x, axes_from(0, rank - builder.rank(x)));
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis].known() == 1) continue;
    // Either way the element is x's, so the condition serves only to broadcast it.
    x = builder.add(op::Select{}, {along(positions(sizes[axis]).is_below(0), axis, rank), x, x});
  }
  return x;
}

ValueId reduce(GraphBuilder& builder, op::Reduction reduction, ValueId x, const std::vector<int>& axes) {
  for (const int axis : axes) x = builder.add(op::ReduceAxis{reduction, axis}, {x});
  return x;
}

ValueId mean(GraphBuilder& builder, ValueId x, const std::vector<int>& axes) {
  const Sizes sizes = sizes_of(builder, x);
  Sizes reduced;
  for (const int axis : axes) reduced.push_back(sizes[axis]);
  const ValueId count = builder.cast(product(builder, reduced).id(), builder.element(x));
  return builder.binary(BinaryFunction::Div, run_time::reduce(builder, op::Reduction::Sum, x, axes), count);
}

}  // namespace systola::onnx_import::run_time
