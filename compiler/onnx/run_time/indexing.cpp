// Picking elements by positions that depend on the data.

#include <array>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/run_time/compose.h"
#include "compiler/onnx/run_time/forms.h"

namespace systola::onnx_import::run_time {
namespace {

/// A list that is an attribute in early opsets and an input in later ones.
Sizes read_list(NodeReader& node, std::string_view name, size_t index) {
  GraphBuilder& builder = node.builder();
  if (node.has_input(index)) return elements_of(builder, node.input(index));
  const Shape values = node.integers(name).value_or(Shape{});
  return elements_of(builder, integer_constant(builder, {std::ssize(values)}, values));
}

void expect_length(std::string_view name, size_t length, size_t wanted) {
  if (length != wanted) refuse("'{}' has {} entries, but must have {}", name, length, wanted);
}

ValueId slice_axis(ValueId x, int axis, const Integers& from, const Integers& to, int64_t step) {
  if (step == 0) refuse("a step is 0");
  step = std::clamp(step, -kMaxTensorElements, kMaxTensorElements);
  const Integers size = sizes_of(from.builder(), x)[axis];
  const Integers last = step > 0 ? size : size - 1;
  const auto resolve = [&](const Integers& given, int64_t least) {
    return given.unless(given.is_below(0), given + size).at_least(least).at_most(last);
  };
  const Integers start = resolve(from, 0);
  // As in onnxruntime, the largest integer means the far end in either direction.
  const Integers end =
      step > 0 ? to : to.unless(to.equals(INT32_MAX), size * -1 - 1).unless(to.equals(INT64_MAX), size * -1 - 1);
  const Integers count = (resolve(end, step > 0 ? 0 : -1) - start + (step > 0 ? step - 1 : step + 1)) / step;
  return pick(x, axis, positions(count.at_least(0)) * step + start);
}

Operand slice_axes(NodeReader& node) {
  const Sizes starts = read_list(node, "starts", 1);
  const Sizes ends = read_list(node, "ends", 2);
  const Shape steps = node.has_input(4) ? node.constant_integers(4, "steps") : Shape(starts.size(), 1);
  const std::optional<Shape> given = node.integers("axes", 3);
  std::vector<int> axes = resolve_axes(given, node.rank(0));
  if (!given && starts.size() < axes.size()) axes.resize(starts.size());
  expect_length("starts", starts.size(), axes.size());
  expect_length("ends", ends.size(), axes.size());
  expect_length("steps", steps.size(), axes.size());
  ValueId x = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Operand split(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", 0, node.rank(0));
  const auto count = static_cast<int64_t>(node.output_count());
  const Integers size = sizes_of(builder, node.input(0))[axis];
  Sizes parts = read_list(node, "split", 1);
  if (parts.empty() && count > 0) {
    parts.assign(count - 1, (size + (count - 1)) / count);
    parts.push_back(count == 1 ? size : size - parts[0] * (count - 1));
  }
  expect_length("split", parts.size(), node.integer("num_outputs", count));
  expect_length("split", parts.size(), std::max<int64_t>(count, 1));
  Sizes starts = {Integers::number(builder, 0)};
  for (const Integers& part : parts) starts.push_back(starts.back() + part);
  const Integers adds_up = starts.back().equals(size);
  const op::Require require{"the parts do not add up to the axis's size"};
  if (adds_up.known() == 0) refuse("{}", require.message);
  const ValueId x = adds_up.known() ? node.input(0) : builder.add(require, {node.input(0), adds_up.id()});
  for (int64_t i = 1; i < count; ++i) node.set_output(i, pick(x, axis, positions(parts[i]) + starts[i]));
  return pick(x, axis, positions(parts[0]));
}

/// With a constant, the axis gains one position that holds it, and the padding repeats that.
ValueId pad_axis(ValueId x, int axis, const Integers& before, const Integers& after, const ValueId* fill) {
  GraphBuilder& builder = before.builder();
  const Integers size = sizes_of(builder, x)[axis];
  const Integers sources = positions(size + before + after) - before;
  if (fill == nullptr) return pick(x, axis, sources.at_most(size - 1).at_least(0));
  const ValueId one_position = builder.add(op::ReduceAxis{op::Reduction::Max, axis}, {x});
  const ValueId filled = builder.add(op::Select{}, {scalar(builder, 1, ElementType::Bool), *fill, one_position});
  return pick(builder.add(op::Concat{axis}, {x, filled}), axis, sources.at_least(-1).at_most(size));
}

Operand pad(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  ValueId x = node.input(0);
  const bool has_value = node.has_input(2) && element_count(node.shape(2)) > 0;
  const ValueId fill =
      has_value ? builder.reshape(node.input(2), {}) : scalar(builder, node.real("value", 0), builder.element(x));
  const bool repeats_edge = node.choice("mode", {"constant", "edge"}) == "edge";
  const Sizes pads = read_list(node, "pads", 1);
  const std::vector<int> axes = resolve_axes(node.integers("axes", 3), node.rank(0));
  expect_length("pads", pads.size(), 2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Integers& after = pads[i + axes.size()];
    if (pads[i].known() != 0 || after.known() != 0)
      x = pad_axis(x, axes[i], pads[i], after, repeats_edge ? nullptr : &fill);
  }
  return x;
}

Operand tile(NodeReader& node) {
  ValueId x = node.input(0);
  const Sizes sizes = sizes_of(node.builder(), x);
  const Sizes repeats = elements_of(node.builder(), node.input(1));
  expect_length("repeats", repeats.size(), sizes.size());
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (repeats[axis].known() != 1) x = pick(x, axis, positions(sizes[axis] * repeats[axis]) % sizes[axis]);
  }
  return x;
}

Operand gather(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", 0, node.rank(0));
  const ValueId picked = pick(node.input(0), axis, {builder, flatten(builder, node.input(1))});
  if (node.rank(1) == 1) return picked;
  const Sizes picks = sizes_of(builder, node.input(1));
  Sizes result = sizes_of(builder, node.input(0));
  result.insert(result.erase(result.begin() + axis), picks.begin(), picks.end());
  return reshape(builder, picked, result);
}

Operand gather_elements(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  const Sizes picks = sizes_of(node.builder(), node.input(1));
  ValueId data = node.input(0);
  for (int other = 0; other < std::min(node.rank(0), node.rank(1)); ++other) {
    if (other != axis) data = pick(data, other, positions(picks[other]));
  }
  return node.builder().add(op::Lookup{axis}, {data, node.input(1)});
}

}  // namespace

std::span<const Form> indexing_forms() {
  static constexpr auto table = std::to_array<Form>({
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"Pad", pad, 1},
      {"Slice", slice_axes, 1},
      {"Split", split, 1},
      {"Tile", tile, 1},
  });
  return table;
}

}  // namespace systola::onnx_import::run_time
