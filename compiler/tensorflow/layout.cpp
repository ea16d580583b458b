// Operations that read shapes, or move elements.

#include <array>
#include <numeric>

#include "compiler/onnx/run_time/compose.h"
#include "compiler/tensorflow/operations.h"

namespace systola::tensorflow_import {
namespace {

using run_time::elements_of;
using run_time::Integers;
using run_time::Sizes;

Operand measure(NodeReader& node, std::string_view type) {
  const int64_t element = node.integer("out_type", static_cast<int64_t>(ElementType::Int32));
  return apply(node, "Cast", {apply(node, type, {node.input(0)})}, {{"to", element}});
}

Operand rank(NodeReader& node) { return scalar(node.builder(), node.rank(0), ElementType::Int32); }

Operand fill(NodeReader& node) {
  node.accept({"index_type"});  // the first input's
  return apply(node, "Expand", {node.input(1), node.input(0)});
}

template <int Value>
Operand filled_like(NodeReader& node) {
  const ValueId value = scalar(node.builder(), Value, node.builder().element(node.input(0)));
  return apply(node, "Expand", {value, apply(node, "Shape", {node.input(0)})});
}

Operand reshape(NodeReader& node) {
  return run_time::reshape(node.builder(), node.input(0), elements_of(node.builder(), node.input(1)));
}

Operand expand_dims(NodeReader& node) { return apply(node, "Unsqueeze", {node.input(0), node.input(1)}); }

Operand squeeze_dims(NodeReader& node) {
  return apply(node, "Squeeze", {node.input(0)}, {{"axes", node.integers("squeeze_dims").value_or(Shape{})}});
}

Operand transpose(NodeReader& node) {
  return apply(node, "Transpose", {node.input(0)}, {{"perm", node.constant_integers(1, "perm")}});
}

Operand concat(NodeReader& node, size_t axis_input) {
  const int64_t axis = constant_integer(node, axis_input, "axis");
  std::vector<Operand> parts;
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (i != axis_input) parts.emplace_back(node.input(i));
  }
  return apply(node, "Concat", parts, {{"axis", axis}});
}

Operand pack(NodeReader& node) {
  const int64_t axis = node.integer("axis", 0);
  std::vector<Operand> parts;
  for (const ValueId x : node.inputs()) parts.emplace_back(apply(node, "Unsqueeze", {x}, {{"axes", Shape{axis}}}));
  return apply(node, "Concat", parts, {{"axis", axis}});
}

ValueId gather(NodeReader& node, ValueId x, ValueId indices, int64_t axis) {
  return apply(node, "Gather", {x, indices}, {{"axis", axis}});
}

Operand unpack(NodeReader& node) {
  std::vector<ValueId> parts(node.output_count());
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    parts[i] = gather(node, node.input(0), Integers::number(node.builder(), i).id(), node.integer("axis", 0));
  }
  return set_outputs(node, parts);
}

Operand gather_v2(NodeReader& node) {
  const int axis = resolve_axis(constant_integer(node, 2, "axis"), node.rank(0));
  const int64_t batch_axes = node.integer("batch_dims", 0);
  if (batch_axes == 0) return gather(node, node.input(0), node.input(1), axis);
  if (batch_axes != axis) refuse("'batch_dims' is {}; only 0 or the axis, {}, is supported", batch_axes, axis);
  const ValueId tuples = run_time::unsqueeze(node.builder(), node.input(1), {node.rank(1)});
  return apply(node, "GatherND", {node.input(0), tuples}, {{"batch_dims", batch_axes}});
}

Operand split(NodeReader& node) {
  const Attributes attributes = {{"axis", constant_integer(node, 0, "axis")}};
  return set_outputs(node, apply_all(node, "Split", {node.input(1)}, attributes, node.output_count()));
}

Operand split_by_sizes(NodeReader& node) {
  const int64_t axis = resolve_axis(constant_integer(node, 2, "axis"), node.rank(0));
  Shape sizes = node.constant_integers(1, "size_splits");
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 0;
    for (const int64_t size : sizes) check_shape({size});
    *open = node.builder().graph().shape(node.input(0))[axis] - std::reduce(sizes.begin(), sizes.end());
  }
  const std::vector<Operand> inputs = {node.input(0), list_constant(node, sizes)};
  return set_outputs(node, apply_all(node, "Split", inputs, {{"axis", axis}}, node.output_count()));
}

ValueId slice_axis(NodeReader& node, ValueId x, int64_t axis, const Integers& from, const Integers& to, int64_t step) {
  return apply(node, "Slice", {x, from.id(), to.id(), list_constant(node, {axis}), list_constant(node, {step})});
}

Operand slice_by_sizes(NodeReader& node) {
  const Sizes starts = elements_of(node.builder(), node.input(1));
  const Sizes sizes = elements_of(node.builder(), node.input(2));
  if (std::ssize(starts) != node.rank(0) || sizes.size() != starts.size()) {
    refuse("'begin' and 'size' must have an entry for each of {} axes", node.rank(0));
  }
  ValueId x = node.input(0);
  const Integers last = Integers::number(node.builder(), INT64_MAX);
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    x = slice_axis(node, x, axis, starts[axis], (starts[axis] + sizes[axis]).unless(sizes[axis].equals(-1), last), 1);
  }
  return x;
}

/// Python's x[...]: each entry is a slice, an index, a new axis or an ellipsis, as its bit in each mask says.
Operand strided_slice(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Sizes starts = elements_of(builder, node.input(1));
  const Sizes ends = elements_of(builder, node.input(2));
  const Shape steps = node.constant_integers(3, "strides");
  if (ends.size() != starts.size() || steps.size() != starts.size() || steps.size() > 32) {
    refuse("'begin', 'end' and 'strides' must have the same length, of at most 32");
  }
  node.accept({"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});  // read for each entry
  const auto is = [&](std::string_view mask, size_t entry) { return ((node.integer(mask, 0) >> entry) & 1) != 0; };
  int unnamed = node.rank(0);
  for (size_t i = 0; i < starts.size(); ++i) unnamed -= is("ellipsis_mask", i) || is("new_axis_mask", i) ? 0 : 1;
  if (unnamed < 0) refuse("it slices more axes than the {} of its input", node.rank(0));

  ValueId x = node.input(0);
  int axis = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (is("ellipsis_mask", i)) {
      axis += std::exchange(unnamed, 0);
    } else if (is("new_axis_mask", i)) {
      x = run_time::unsqueeze(builder, x, {axis++});
    } else if (is("shrink_axis_mask", i)) {
      x = gather(node, x, starts[i].id(), axis);
    } else {
      const Integers first = Integers::number(builder, steps[i] > 0 ? 0 : INT64_MAX);
      const Integers last = Integers::number(builder, steps[i] > 0 ? INT64_MAX : -INT64_MAX);
      const Integers from = is("begin_mask", i) ? first : starts[i];
      Integers to = is("end_mask", i) ? last : ends[i];
      // Going backwards from before the first element, or to the largest integer, finds none. A Slice would find some.
      if (steps[i] < 0) {
        const Integers size = run_time::sizes_of(builder, x).at(axis);
        to = to.at_most(size).unless(from.is_below(size * -1), Integers::number(builder, 0));
      }
      x = slice_axis(node, x, axis++, from, to, steps[i]);
    }
  }
  return x;
}

Operand reverse(NodeReader& node) {
  ValueId x = node.input(0);
  const Integers last = Integers::number(node.builder(), -1);
  for (const int64_t axis : node.constant_integers(1, "axis"))
    x = slice_axis(node, x, axis, last, last * INT64_MAX, -1);
  return x;
}

/// From a pair for each axis to ONNX's order, with every start before every end.
ValueId onnx_pads(NodeReader& node, ValueId pairs) {
  return run_time::flatten(node.builder(), node.builder().transpose(pairs, {1, 0}));
}

Operand pad(NodeReader& node) {
  std::vector<Operand> inputs = {node.input(0), onnx_pads(node, node.input(1)), std::monostate()};
  if (node.has_input(2)) inputs.back() = node.input(2);
  return apply(node, "Pad", std::move(inputs));
}

Operand mirror_pad(NodeReader& node) {
  const int64_t skipped = node.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? 1 : 0;  // the edge itself
  const Shape shape = node.shape(0);
  const Shape pads = node.constant_integers(1, "paddings");
  if (pads.size() != 2 * shape.size()) refuse("'paddings' must have a pair for each of {} axes", shape.size());
  ValueId x = node.input(0);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const int64_t size = shape[axis];
    const int64_t before = pads[2 * axis];
    const int64_t after = pads[2 * axis + 1];
    if (std::min(before, after) < 0 || std::max(before, after) > size - skipped) {
      refuse("pads {} and {} do not suit an axis of size {}", before, after, size);
    }
    x = take(node.builder(), x, axis, before + size + after, [&](int64_t i) {
      const int64_t position = i - before;
      if (position < 0) return skipped - 1 - position;
      return position < size ? position : 2 * size - 1 - skipped - position;
    });
  }
  return x;
}

/// What SpaceToBatchND and its inverse share. TensorFlow writes a dilated convolution as a plain one between the two.
struct Blocks {
  explicit Blocks(NodeReader& node) : sizes(node.constant_integers(1, "block_shape")) {
    const Shape pairs = node.constant_integers(2, "paddings");
    const auto count = static_cast<int>(sizes.size());
    check_shape(sizes);
    if (element_count(sizes) == 0 || count >= node.rank(0) || pairs.size() != 2 * sizes.size()) {
      refuse("blocks {} and pads {} do not suit {}", to_string(sizes), to_string(pairs), to_string(node.shape(0)));
    }
    for (const int64_t pad : pairs) check_shape({pad});
    pads.resize(2 * sizes.size());
    for (int i = 0; i < count; ++i) {
      pads[i] = pairs[2 * i];
      pads[i + count] = pairs[2 * i + 1];
      axes.push_back(i + 1);
      to_batch.insert(to_batch.begin() + i, 2 * i + 2);
      to_batch.push_back(2 * i + 1);
    }
    to_batch.insert(to_batch.begin() + count, 0);
    for (int axis = 2 * count + 1; axis < node.rank(0) + count; ++axis) to_batch.push_back(axis);
  }

  Shape sizes;
  Shape axes;
  Shape pads;                 ///< in ONNX's order
  std::vector<int> to_batch;  ///< from [batch, rows, block, columns, block, ...] to [block, block, batch, rows, ...]
};

Operand space_to_batch(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Blocks blocks(node);
  const ValueId x = apply(node, "Pad", {node.input(0)}, {{"pads", blocks.pads}, {"axes", blocks.axes}});
  Shape result = builder.shape(x);
  for (const int64_t axis : blocks.axes) result[axis] /= blocks.sizes[axis - 1];
  Shape divided = result;
  for (const int64_t axis : blocks.axes) divided.insert(divided.begin() + 2 * axis, blocks.sizes[axis - 1]);
  result[0] *= element_count(blocks.sizes);
  return builder.reshape(builder.transpose(builder.reshape(x, divided), blocks.to_batch), result);
}

Operand batch_to_space(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  Blocks blocks(node);
  Shape result = node.shape(0);
  result[0] /= element_count(blocks.sizes);
  Shape divided = result;
  divided.insert(divided.begin(), blocks.sizes.begin(), blocks.sizes.end());
  for (const int64_t axis : blocks.axes) result[axis] *= blocks.sizes[axis - 1];
  std::vector<int> to_space(blocks.to_batch.size());
  for (int i = 0; i < std::ssize(to_space); ++i) to_space[blocks.to_batch[i]] = i;
  const ValueId x = builder.reshape(builder.transpose(builder.reshape(node.input(0), divided), to_space), result);
  for (int64_t& crop : blocks.pads) crop = -crop;
  return apply(node, "Pad", {x}, {{"pads", blocks.pads}, {"axes", blocks.axes}});
}

}  // namespace

std::span<const Conversion> layout_conversions() {
  static constexpr auto table = std::to_array<Conversion>({
      {"BatchToSpaceND", batch_to_space},
      {"Concat", [](NodeReader& node) { return concat(node, 0); }},
      {"ConcatV2", [](NodeReader& node) { return concat(node, std::max<size_t>(node.input_count(), 1) - 1); }},
      {"ExpandDims", expand_dims},
      {"Fill", fill},
      {"GatherV2", gather_v2},
      {"MirrorPad", mirror_pad},
      {"OnesLike", filled_like<1>},
      {"Pack", pack},
      {"Pad", pad},
      {"PadV2", pad},
      {"Rank", rank},
      {"Reshape", reshape},
      {"ReverseV2", reverse},
      {"Shape", [](NodeReader& node) { return measure(node, "Shape"); }},
      {"Size", [](NodeReader& node) { return measure(node, "Size"); }},
      {"Slice", slice_by_sizes},
      {"SpaceToBatchND", space_to_batch},
      {"Split", split},
      {"SplitV", split_by_sizes},
      {"Squeeze", squeeze_dims},
      {"StridedSlice", strided_slice},
      {"Transpose", transpose},
      {"Unpack", unpack},
      {"ZerosLike", filled_like<0>},
  });
  return table;
}

}  // namespace systola::tensorflow_import
