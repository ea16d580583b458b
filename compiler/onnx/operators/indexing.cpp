// Operators that pick elements by position.

#include <array>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) refuse("index {} lies outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

ValueId slice_axis(GraphBuilder& builder, ValueId x, int axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) refuse("a step is 0");
  const int64_t size = builder.shape(x)[axis];
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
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
  const auto within = [&](int64_t pad) { return pad >= -size && pad < kMaxTensorElements; };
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

Operand gather(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", 0, node.rank(0));
  const Shape picks = node.shape(1);
  Shape result = node.shape(0);
  const int64_t size = result[axis];
  result.insert(result.erase(result.begin() + axis), picks.begin(), picks.end());
  if (builder.graph().constant(node.input(1)) != nullptr) {
    const Shape indices = node.constant_integers(1, "indices");
    const auto source = [&](int64_t i) { return resolve_index(indices[i], size); };
    return builder.reshape(take(builder, node.input(0), axis, std::ssize(indices), source), result);
  }
  Shape along(node.rank(0), 1);
  along[axis] = element_count(picks);
  const ValueId indices = builder.reshape(node.input(1), along);
  return builder.reshape(builder.add(op::Lookup{axis}, {node.input(0), indices}), result);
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

/// GatherND's and ScatterND's view: the data as a table, of which each tuple of indices names one row.
struct Rows {
  ValueId table = 0;
  Shape picked;        ///< the row of each tuple
  Shape picked_shape;  ///< of all those rows together
};

Rows pick_rows(NodeReader& node) {
  const Shape shape = node.shape(0);
  const Shape tuples = node.shape(1);
  const Shape indices = node.constant_integers(1, "indices");
  const int64_t depth = tuples.empty() ? 0 : tuples.back();
  if (depth < 1 || depth > std::ssize(shape)) refuse("indices {} do not suit {}", to_string(tuples), to_string(shape));
  const Shape row(shape.begin() + depth, shape.end());
  const Shape table = {element_count({shape.begin(), shape.begin() + depth}), element_count(row)};
  Rows rows{node.builder().reshape(node.input(0), table), Shape(indices.size() / depth), tuples};
  rows.picked_shape.pop_back();
  rows.picked_shape.insert(rows.picked_shape.end(), row.begin(), row.end());
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t size = shape[i % depth];
    rows.picked[i / depth] = rows.picked[i / depth] * size + resolve_index(indices[i], size);
  }
  return rows;
}

Operand gather_nd(NodeReader& node) {
  if (node.integer("batch_dims", 0) != 0) refuse("'batch_dims' is {}; only 0 is supported", node.integer("batch_dims"));
  const Rows rows = pick_rows(node);
  const auto source = [&](int64_t i) { return rows.picked[i]; };
  return node.builder().reshape(take(node.builder(), rows.table, 0, std::ssize(rows.picked), source),
                                rows.picked_shape);
}

/// PyTorch's assignment to a slice. The updates are appended to the table, and each row is taken from one or the other.
Operand scatter_nd(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.choice("reduction", {"none"});
  const Rows rows = pick_rows(node);
  if (node.shape(2) != rows.picked_shape) {
    refuse("the updates have shape {}, but must have {}", to_string(node.shape(2)), to_string(rows.picked_shape));
  }
  const Shape table = builder.shape(rows.table);
  const ValueId updates = builder.reshape(node.input(2), {std::ssize(rows.picked), table[1]});
  std::map<int64_t, int64_t> replaced;
  for (int64_t i = 0; i < std::ssize(rows.picked); ++i) replaced[rows.picked[i]] = table[0] + i;
  const auto source = [&](int64_t row) { return replaced.contains(row) ? replaced[row] : row; };
  const ValueId both = builder.add(op::Concat{0}, {rows.table, updates});
  return builder.reshape(take(builder, both, 0, table[0], source), node.shape(0));
}

}  // namespace

std::span<const Operator> indexing_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Expand", expand_to, Place::Array},
      {"Gather", gather, Place::Array, "with constant indices; otherwise on the host"},
      {"GatherElements", gather_elements, Place::Host},
      {"GatherND", gather_nd, Place::Array, "constant indices, no `batch_dims`"},
      {"Pad", pad, Place::Array},
      {"ScatterND", scatter_nd, Place::Array, "constant indices, no `reduction`"},
      {"Slice", slice_axes, Place::Array},
      {"Tile", tile, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
