// Splitting and joining, also through sequences, whose lengths are known at compile time.

#include <array>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

/// Each part is a node, so their number has the nodes' limit.
Shape even_parts(int64_t size, int64_t part) {
  if (part < 1 || size / part > kMaxNodes) refuse("an axis of size {} cannot be split into parts of {}", size, part);
  Shape parts(size / part, part);
  if (size % part != 0) parts.push_back(size % part);
  return parts;
}

Sequence split_into(NodeReader& node, int axis, const Shape& parts) {
  const int64_t size = node.shape(0)[axis];
  const auto mismatch = [&] { refuse("the parts {} do not add up to the axis's size, {}", to_string(parts), size); };
  Sequence pieces;
  int64_t start = 0;
  for (const int64_t part : parts) {
    if (part < 0 || part > size - start) mismatch();
    pieces.push_back(slice(node.builder(), node.input(0), axis, start, part));
    start += part;
  }
  if (start != size) mismatch();
  return pieces;
}

Operand split(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  const auto count = static_cast<int64_t>(node.output_count());
  Shape parts = node.integers("split", 1).value_or(Shape{});
  if (parts.empty()) {
    const int64_t size = node.shape(0)[axis];
    parts = size == 0 ? Shape(count) : even_parts(size, (size + count - 1) / count);
    if (node.has("num_outputs")) parts.resize(count);  // the last may be left with nothing
  }
  if (std::ssize(parts) != count || node.integer("num_outputs", count) != count) {
    refuse("its {} outputs do not match the parts {} or 'num_outputs'", count, to_string(parts));
  }
  const Sequence pieces = split_into(node, axis, parts);
  for (size_t i = 1; i < pieces.size(); ++i) node.set_output(i, pieces[i]);
  return pieces[0];
}

Operand split_to_sequence(NodeReader& node) {
  const int axis = node.axis("axis", 0, node.rank(0));
  const bool drops_axis = !node.flag("keepdims", true) && !node.has_input(1);
  const Shape given = node.has_input(1) ? node.constant_integers(1, "split") : Shape{1};
  const bool listed = node.has_input(1) && node.rank(1) > 0;
  Sequence pieces = split_into(node, axis, listed ? given : even_parts(node.shape(0)[axis], given[0]));
  for (ValueId& piece : pieces) piece = drops_axis ? squeeze(node.builder(), piece, {axis}) : piece;
  return pieces;
}

ValueId concatenate(NodeReader& node, std::vector<ValueId> parts) {
  GraphBuilder& builder = node.builder();
  // Exporters join empty lists of any rank and type.
  const auto empty = [&](ValueId part) { return element_count(builder.graph().shape(part)) == 0; };
  if (!std::ranges::all_of(parts, empty)) std::erase_if(parts, empty);
  const int axis = node.axis("axis", {}, static_cast<int>(builder.shape(parts[0]).size()));
  return builder.add(op::Concat{axis}, std::move(parts));
}

Operand concat(NodeReader& node) { return concatenate(node, node.inputs()); }

Operand concat_from_sequence(NodeReader& node) {
  const Sequence parts = node.sequence(0);
  if (parts.empty()) refuse("its sequence is empty");
  return node.flag("new_axis") ? stack(node.builder(), parts, node.integer("axis")) : concatenate(node, parts);
}

int64_t position_in(NodeReader& node, size_t input, int64_t length, int64_t last) {
  const Shape given = node.constant_integers(input, "position");
  if (given.size() != 1 || given[0] < -length || given[0] > last) {
    refuse("position {} lies outside a sequence of {}", to_string(given), length);
  }
  return given[0] < 0 ? given[0] + length : given[0];
}

Operand sequence_at(NodeReader& node) {
  const Sequence values = node.sequence(0);
  return values[position_in(node, 1, std::ssize(values), std::ssize(values) - 1)];
}

Operand sequence_insert(NodeReader& node) {
  Sequence values = node.sequence(0);
  const int64_t length = std::ssize(values);
  values.insert(values.begin() + (node.has_input(2) ? position_in(node, 2, length, length) : length), node.input(1));
  return values;
}

Operand sequence_erase(NodeReader& node) {
  Sequence values = node.sequence(0);
  if (values.empty()) refuse("its sequence is empty");
  const int64_t last = std::ssize(values) - 1;
  values.erase(values.begin() + (node.has_input(1) ? position_in(node, 1, last + 1, last) : last));
  return values;
}

Operand sequence_empty(NodeReader& node) {
  node.accept({"dtype"});  // each tensor carries its own
  return Sequence{};
}

Operand sequence_length(NodeReader& node) {
  return integer_constant(node.builder(), {}, {std::ssize(node.sequence(0))});
}

}  // namespace

std::span<const Operator> splitting_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Concat", concat, Place::Array},
      {"ConcatFromSequence", concat_from_sequence, Place::Array},
      {"SequenceAt", sequence_at, Place::Compiler},
      {"SequenceConstruct", [](NodeReader& node) -> Operand { return node.inputs(); }, Place::Compiler},
      {"SequenceEmpty", sequence_empty, Place::Compiler},
      {"SequenceErase", sequence_erase, Place::Compiler},
      {"SequenceInsert", sequence_insert, Place::Compiler},
      {"SequenceLength", sequence_length, Place::Compiler},
      {"Split", split, Place::Array},
      {"SplitToSequence", split_to_sequence, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
