// Reductions and rankings along axes.

#include <array>
#include <limits>

#include "compiler/onnx/operators/compose.h"
#include "support/integers.h"

namespace systola::onnx_import {
namespace {

using Axes = std::vector<int>;

ValueId sum(GraphBuilder& builder, ValueId x, const Axes& axes) { return reduce(builder, op::Reduction::Sum, x, axes); }
ValueId max(GraphBuilder& builder, ValueId x, const Axes& axes) { return reduce(builder, op::Reduction::Max, x, axes); }
ValueId min(GraphBuilder& builder, ValueId x, const Axes& axes) { return reduce(builder, op::Reduction::Min, x, axes); }

template <int P>
ValueId lp_norm(GraphBuilder& builder, ValueId x, const Axes& axes) {
  return norm(builder, x, P, [&](ValueId powers) { return sum(builder, powers, axes); });
}

ValueId sum_square(GraphBuilder& builder, ValueId x, const Axes& axes) {
  return sum(builder, with_scalar(builder, BinaryFunction::Pow, x, 2), axes);
}

ValueId log_sum(GraphBuilder& builder, ValueId x, const Axes& axes) {
  return builder.unary(UnaryFunction::Log, sum(builder, x, axes));
}

/// Around the largest value, so that no exponential overflows. That is kept finite, since an infinity less itself is
/// NaN.
ValueId log_sum_exp(GraphBuilder& builder, ValueId x, const Axes& axes) {
  constexpr float kMost = std::numeric_limits<float>::max();
  const ValueId largest = builder.unary(UnaryFunction::Clip, max(builder, x, axes), -kMost, kMost);
  const ValueId powers = builder.unary(UnaryFunction::Exp, builder.binary(BinaryFunction::Sub, x, largest));
  return builder.binary(BinaryFunction::Add, log_sum(builder, powers, axes), largest);
}

/// Multiplies one half of an axis by the other, until one element is left.
ValueId product(GraphBuilder& builder, ValueId x, const Axes& axes) {
  for (const int axis : axes) {
    for (int64_t size = builder.shape(x)[axis]; size != 1; size = builder.shape(x)[axis]) {
      const int64_t half = std::max<int64_t>((size + 1) / 2, 1);
      const auto from = [&](int64_t start) {
        return take(
            builder, x, axis, half, [&](int64_t i) { return start + i < size ? start + i : -1; }, 1);
      };
      const ValueId front = from(0);
      x = builder.binary(BinaryFunction::Mul, front, from(half));
    }
  }
  return x;
}

template <ValueId (*Reduce)(GraphBuilder&, ValueId, const Axes&)>
Operand reduction(NodeReader& node) {
  std::optional<Shape> given = node.integers("axes", 1).value_or(Shape{});
  if (!node.flag("noop_with_empty_axes") && given->empty()) given.reset();
  const Axes axes = resolve_axes(given, node.rank(0));
  const ValueId result = Reduce(node.builder(), node.input(0), axes);
  return node.flag("keepdims", true) ? result : squeeze(node.builder(), result, axes);
}

template <bool Largest>
Operand arg_extreme(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  const ValueId index =
      node.builder().add(op::TopIndices{axis, Largest, node.flag("select_last_index")}, {node.input(0)});
  return node.flag("keepdims", true) ? index : squeeze(node.builder(), index, {axis});
}

Operand top_k(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", -1, node.rank(0));
  const Shape count = node.has_input(1) ? node.constant_integers(1, "K") : Shape{node.integer("k")};
  if (count.size() != 1) refuse("K must be one number, not {}", to_string(count));
  node.accept({"sorted"});  // unsorted permits any order
  TensorType stated{"", ElementType::Int64, node.shape(0)};
  stated.shape[axis] = count[0];
  const ValueId indices = builder.add(op::TopIndices{axis, node.flag("largest", true), false}, {node.input(0)}, stated);
  node.set_output(1, indices);
  return builder.add(op::Lookup{axis}, {node.input(0), indices});
}

int cumulative_axis(NodeReader& node) {
  const Shape given = node.constant_integers(1, "axis");
  if (given.size() != 1) refuse("the axis must be one number, not {}", to_string(given));
  return resolve_axis(given[0], node.rank(0));
}

/// Each round doubles the length of the runs that have been multiplied.
Operand cumulative_product(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = cumulative_axis(node);
  const int64_t size = node.shape(0)[axis];
  const int64_t way = node.flag("reverse") ? 1 : -1;
  const auto shifted = [&](ValueId x, int64_t distance) {
    const auto source = [&](int64_t i) {
      return i + way * distance < size ? std::max<int64_t>(i + way * distance, -1) : -1;
    };
    return take(builder, x, axis, size, source, 1);
  };
  ValueId x = shifted(node.input(0), node.flag("exclusive") ? 1 : 0);
  for (int64_t run = 1; run < size; run *= 2) x = builder.binary(BinaryFunction::Mul, x, shifted(x, run));
  return x;
}

/// Sums within short blocks, and adds the running sum of the blocks' totals, so that the work is linear in the size.
ValueId running_sum(GraphBuilder& builder, ValueId x, int axis, bool is_exclusive, bool is_reversed) {
  constexpr int64_t kBlock = 16;
  const int64_t size = builder.shape(x)[axis];
  const int64_t skipped = is_exclusive ? 1 : 0;
  const auto sum = [&](op::AxisWindows along) {
    return builder.add(op::Window{op::Reduction::Sum, {std::move(along)}}, {x});
  };
  op::AxisWindows within = empty_windows(builder, axis, size, kBlock);
  op::AxisWindows totals = empty_windows(builder, axis, ceil_div(size, kBlock), kBlock);
  op::Take spread{axis};
  for (int64_t i = 0; i < size; ++i) {
    const int64_t first = i - i % kBlock;
    const int64_t end = is_reversed ? std::min(first + kBlock, size) : i + 1 - skipped;
    for (int64_t j = is_reversed ? i + skipped : first; j < end; ++j) within.windows[i].push_back({j, 1});
    totals.windows[i / kBlock].push_back({i, 1});
    spread.indices.push_back(i / kBlock);
  }
  const ValueId own = sum(std::move(within));
  if (size <= kBlock) return own;
  const ValueId earlier = running_sum(builder, sum(std::move(totals)), axis, true, is_reversed);
  return builder.binary(BinaryFunction::Add, own, builder.add(std::move(spread), {earlier}));
}

Operand cumulative_sum(NodeReader& node) {
  return running_sum(node.builder(), node.input(0), cumulative_axis(node), node.flag("exclusive"),
                     node.flag("reverse"));
}

/// Applies a function of one axis. Before opset 13, Softmax and its kin span all axes from the one that they name.
ValueId along_softmax_axis(NodeReader& node, ValueId x, int64_t opset,
                           const std::function<ValueId(ValueId, int)>& apply) {
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.shape(x);
  const int axis = node.axis("axis", opset < 13 && shape.size() > 1 ? 1 : -1, static_cast<int>(shape.size()));
  const AxisSplit split = split_at_axis(shape, axis);
  if (opset >= 13 || split.inner == 1) return apply(x, axis);
  return builder.reshape(apply(builder.reshape(x, {split.outer, split.size * split.inner}), 1), shape);
}

Operand hardmax(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  return along_softmax_axis(node, node.input(0), node.opset(), [&](ValueId x, int axis) {
    const ValueId best = builder.add(op::TopIndices{axis}, {x});
    const ValueId all = positions(builder, builder.shape(x)[axis], axis, rank_of(builder, x));
    return builder.cast(builder.binary(BinaryFunction::Equal, best, all), builder.element(x));
  });
}

template <bool Logarithmic>
Operand softmax_of_input(NodeReader& node) {
  return softmax(node, node.input(0), node.opset(), Logarithmic);
}

}  // namespace

ValueId softmax(NodeReader& node, ValueId x, int64_t opset, bool logarithmic) {
  return along_softmax_axis(node, x, opset, [&](ValueId rows, int axis) {
    return node.builder().add(op::Softmax{axis, logarithmic}, {rows});
  });
}

std::span<const Operator> reduction_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"ArgMax", arg_extreme<true>, Place::Host},
      {"ArgMin", arg_extreme<false>, Place::Host},
      {"CumProd", cumulative_product, Place::Array},
      {"CumSum", cumulative_sum, Place::Array},
      {"Hardmax", hardmax, Place::Host},
      {"LogSoftmax", softmax_of_input<true>, Place::Host},
      {"ReduceL1", reduction<lp_norm<1>>, Place::Array},
      {"ReduceL2", reduction<lp_norm<2>>, Place::Host},
      {"ReduceLogSum", reduction<log_sum>, Place::Host},
      {"ReduceLogSumExp", reduction<log_sum_exp>, Place::Host},
      {"ReduceMax", reduction<max>, Place::Array},
      {"ReduceMean", reduction<mean>, Place::Array},
      {"ReduceMin", reduction<min>, Place::Array},
      {"ReduceProd", reduction<product>, Place::Array},
      {"ReduceSum", reduction<sum>, Place::Array},
      {"ReduceSumSquare", reduction<sum_square>, Place::Host},
      {"Softmax", softmax_of_input<false>, Place::Host},
      {"TopK", top_k, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
