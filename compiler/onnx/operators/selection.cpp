// Operators that select, so that the size of their result depends on the data.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/run_time/compose.h"

namespace systola::onnx_import {
namespace {

using run_time::Integers;

/// The positions at which a list is not zero.
Integers where_true(GraphBuilder& builder, ValueId list) {
  return {builder, run_time::flatten(builder, builder.add(op::NonZero{}, {list}))};
}

Integers length_of(GraphBuilder& builder, ValueId list) { return run_time::sizes_of(builder, list)[0]; }

/// The positions of a list's values, the least first, and equal ones in their order.
Integers sorting_order(GraphBuilder& builder, ValueId list) {
  return {builder, builder.add(op::TopIndices{0, false, false}, {list, length_of(builder, list).id()})};
}

Operand non_zero(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  return builder.add(op::NonZero{}, {node.rank(0) == 0 ? builder.reshape(node.input(0), {1}) : node.input(0)});
}

Operand non_max_suppression(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto setting = [&](size_t index, double otherwise, ElementType element) {
    return node.has_input(index) ? node.input(index) : scalar(builder, otherwise, element);
  };
  return builder.add(op::SelectBoxes{node.flag("center_point_box")},
                     {node.input(0), node.input(1), setting(2, 0, ElementType::Int64),
                      setting(3, 0, ElementType::Float32), setting(4, -INFINITY, ElementType::Float32)});
}

Operand compress(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  if (node.rank(1) != 1) refuse("its condition must be a list, but has {} axes", node.rank(1));
  const Integers kept = where_true(builder, node.input(1));
  if (!node.has("axis")) return run_time::pick(run_time::flatten(builder, node.input(0)), 0, kept);
  return run_time::pick(node.input(0), node.axis("axis", {}, node.rank(0)), kept);
}

/// Sorts the values, and keeps the first of each run of equal ones.
Operand unique(NodeReader& node) {
  using run_time::pick;
  using run_time::positions;
  GraphBuilder& builder = node.builder();
  if (node.has("axis") && node.axis("axis", {}, node.rank(0)) < node.rank(0) && node.rank(0) > 1) {
    refuse("'axis' is supported only for a list; export the model without it");
  }
  const ValueId x = run_time::flatten(builder, node.input(0));
  const Integers length = length_of(builder, x);
  const Integers order = sorting_order(builder, x);
  const ValueId sorted = pick(x, 0, order);
  const ValueId repeats = builder.binary(BinaryFunction::Equal, sorted, pick(sorted, 0, positions(length) - 1));
  const ValueId later = with_scalar(builder, BinaryFunction::Equal, positions(length).equals(0).id(), 0);
  Integers starts = where_true(builder, builder.binary(BinaryFunction::Less, repeats, later));
  starts = {builder, builder.add(op::Concat{}, {positions(length.at_most(1)).id(), starts.id()})};

  Integers runs = positions(length_of(builder, starts.id()));
  if (!node.flag("sorted", true)) runs = sorting_order(builder, pick(order.id(), 0, starts));
  const ValueId bounds = builder.add(op::Concat{}, {starts.id(), builder.reshape(length.id(), {1})});
  starts = {builder, pick(bounds, 0, runs)};
  const ValueId values = pick(sorted, 0, starts);
  node.set_output(1, pick(order.id(), 0, starts));
  if (node.is_wanted(2)) {
    const ValueId matches = builder.binary(BinaryFunction::Equal, run_time::unsqueeze(builder, x, {1}), values);
    node.set_output(2, run_time::flatten(builder, builder.add(op::TopIndices{1, true, false}, {matches})));
  }
  node.set_output(3, (Integers(builder, pick(bounds, 0, runs + 1)) - starts).id());
  return values;
}

}  // namespace

std::span<const Operator> selection_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Compress", compress, Place::Array, "with a constant condition; otherwise on the host"},
      {"NonMaxSuppression", non_max_suppression, Place::Host},
      {"NonZero", non_zero, Place::Host},
      {"Unique", unique, Place::Host, "of single values, not of slices"},
  });
  return table;
}

}  // namespace systola::onnx_import
