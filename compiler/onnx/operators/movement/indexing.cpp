// Operators that pick elements by position.

#include <array>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

ValueId slice_axis(GraphBuilder& builder, ValueId x, int axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) refuse("a step is 0");
  const int64_t size = builder.shape(x)[axis];
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
  // As in onnxruntime, the largest integer means the far end in either direction.
  if (step < 0 && (end == INT32_MAX || end == INT64_MAX)) end = -INT64_MAX;
  const int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const int64_t count = (end - start + step + (step > 0 ? -1 : 1)) / step;
  return slice(builder, x, axis, start, std::max<int64_t>(count, 0), step);
}

Operand slice_axes(NodeReader& node) {
  const Shape starts = node.integers("starts", 1).value_or(Shape{});
  const Shape ends = node.integers("ends", 2).value_or(Shape{});
  const Shape steps = node.has_input(4) ? node.constant_integers(4, "steps") : Shape(starts.size(), 1);
  const std::optional<Shape> given = node.integers("axes", 3);
  std::vector<int> axes = resolve_axes(given, node.rank(0));
  if (!given && starts.size() < axes.size()) axes.resize(starts.size());
  if (ends.size() != starts.size() || steps.size() != starts.size() || axes.size() != starts.size()) {
    refuse("starts {}, ends {} and steps {} must each have one entry for each of {} axes", to_string(starts),
           to_string(ends), to_string(steps), axes.size());
  }
  ValueId x = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) x = slice_axis(node.builder(), x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

/// The position that stands in for one outside [0, size), or -1 for the fill value.
int64_t padded_position(std::string_view mode, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  if (mode == "constant") return -1;
  if (size == 0) refuse("an empty axis has nothing to repeat");
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * size - 2;
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// Negative pads crop, and do so before the rest is mirrored or repeated.
ValueId pad_axis(GraphBuilder& builder, ValueId x, int axis, std::array<int64_t, 2> pads, std::string_view mode,
                 float fill) {
  const int64_t size = builder.shape(x)[axis];
  const auto within = [&](int64_t pad) { return pad > -kMaxTensorElements && pad < kMaxTensorElements; };
  if (!within(pads[0]) || !within(pads[1]) || size + pads[0] + pads[1] < 0) {
    refuse("pads {} and {} do not suit an axis of size {}", pads[0], pads[1], size);
  }
  const int64_t first = std::max<int64_t>(-pads[0], 0);
  const int64_t kept = std::max<int64_t>(size - first + std::min<int64_t>(pads[1], 0), 0);
  const auto source = [&](int64_t i) {
    const int64_t position = padded_position(mode, i - pads[0] - first, kept);
    return position < 0 ? position : first + position;
  };
  return take(builder, x, axis, size + pads[0] + pads[1], source, fill);
}

Operand pad(NodeReader& node) {
  const std::string_view mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Shape pads = node.integers("pads", 1).value_or(Shape{});
  const bool has_value = node.has_input(2) && node.constant(2, "constant_value").size() > 0;
  const double value = has_value ? node.constant_scalar(2, "constant_value") : node.real("value", 0);
  const auto fill = static_cast<float>(value);
  if (fill != value) refuse("the padding value {} is not a float32 number", value);
  const std::vector<int> axes = resolve_axes(node.integers("axes", 3), node.rank(0));
  if (pads.size() != 2 * axes.size())
    refuse("'pads' is {}, but must have {} entries", to_string(pads), 2 * axes.size());
  ValueId x = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    x = pad_axis(node.builder(), x, axes[i], {pads[i], pads[i + axes.size()]}, mode, fill);
  }
  return x;
}

Operand tile(NodeReader& node) {
  const Shape shape = node.shape(0);
  const Shape repeats = node.constant_integers(1, "repeats");
  check_shape(repeats);
  if (repeats.size() != shape.size())
    refuse("repeats {} do not suit the shape {}", to_string(repeats), to_string(shape));
  ValueId x = node.input(0);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    x = take(node.builder(), x, axis, shape[axis] * repeats[axis], [&](int64_t i) { return i % shape[axis]; });
  }
  return x;
}

Operand expand_to(NodeReader& node) {
  return expand(node.builder(), node.input(0), node.constant_integers(1, "shape"));
}

Operand center_crop_pad(NodeReader& node) {
  const Shape sizes = node.constant_integers(1, "shape");
  const std::vector<int> axes = resolve_axes(node.integers("axes"), node.rank(0));
  check_shape(sizes);
  if (sizes.size() != axes.size()) refuse("'shape' is {}, but must have {} entries", to_string(sizes), axes.size());
  ValueId x = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - node.shape(0)[axes[i]];
    x = pad_axis(node.builder(), x, axes[i], {growth / 2, growth - growth / 2}, "constant", 0);
  }
  return x;
}

Operand gather_along_axis(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  return gather(node.builder(), node.input(0), axis, node.input(1));
}

Operand reverse_sequence(NodeReader& node) {
  using enum op::BinaryFunction;
  GraphBuilder& builder = node.builder();
  const int rank = node.rank(0);
  const int batch = node.axis("batch_axis", 1, rank);
  const int time = node.axis("time_axis", 0, rank);
  if (batch == time || node.shape(1) != Shape{node.shape(0)[batch]}) {
    refuse("lengths {} do not suit the batch axis {} and the time axis {} of {}", to_string(node.shape(1)), batch, time,
           to_string(node.shape(0)));
  }
  const ValueId lengths = align(builder, node.input(1), batch, rank);
  const ValueId steps = positions(builder, node.shape(0)[time], time, rank);
  const ValueId mirrored = builder.binary(Sub, with_scalar(builder, Sub, lengths, 1), steps);
  const ValueId sources = where(builder, builder.binary(Less, steps, lengths), mirrored, steps);
  return builder.add(op::Lookup{time}, {node.input(0), sources});
}

Operand gather_elements(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  const Shape picks = node.shape(1);
  ValueId data = node.input(0);
  for (int other = 0; other < std::min(node.rank(0), node.rank(1)); ++other) {
    if (other != axis) data = slice(node.builder(), data, other, 0, picks[other]);
  }
  return node.builder().add(op::Lookup{axis}, {data, node.input(1)});
}

}  // namespace

std::span<const Operator> indexing_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"CenterCropPad", center_crop_pad, Place::Array},
      {"Expand", expand_to, Place::Array},
      {"Gather", gather_along_axis, Place::Array, "with constant indices; otherwise on the host"},
      {"GatherElements", gather_elements, Place::Host},
      {"Pad", pad, Place::Array},
      {"ReverseSequence", reverse_sequence, Place::Host},
      {"Slice", slice_axes, Place::Array},
      {"Tile", tile, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
