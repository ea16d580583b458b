// Operators that write at positions which a tensor names, and GatherND, which names its positions as ScatterND does.

#include <array>
#include <unordered_map>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/run_time/compose.h"
#include "graph/run_time_sizes.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

op::Combination read_combination(NodeReader& node) {
  const std::string_view name = node.choice("reduction", {"none", "add", "mul", "min", "max"});
  if (name == "none") return op::Combination::Replace;
  if (name == "add") return op::Combination::Add;
  if (name == "mul") return op::Combination::Mul;
  return name == "min" ? op::Combination::Min : op::Combination::Max;
}

/// GatherND's and ScatterND's view: the data as a table, of which each tuple of indices names one row.
struct Rows {
  ValueId table = 0;
  ValueId picked = 0;            ///< the row of each tuple, in a list
  run_time::Sizes picked_sizes;  ///< of all those rows together
};

/// The first `shared` axes of the data and of the indices go together. Any size but the tuples' may depend on the data.
Rows pick_rows(NodeReader& node, int64_t shared) {
  using run_time::Integers;
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.graph().shape(node.input(0));
  const Shape given = builder.graph().shape(node.input(1));
  const int64_t depth = given.empty() ? 0 : given.back();
  if (depth < 1 || shared < 0 || shared >= std::ssize(given) || shared + depth > std::ssize(shape) ||
      !std::equal(shape.begin(), shape.begin() + shared, given.begin(), may_match)) {
    refuse("indices {} with {} batch axes do not suit {}", to_string(given), shared, to_string(shape));
  }
  const run_time::Sizes sizes = run_time::sizes_of(builder, node.input(0));
  run_time::Sizes tuples = run_time::sizes_of(builder, node.input(1));
  tuples.pop_back();
  const Integers batch = run_time::product(builder, std::span(sizes).first(shared));
  const Integers each = run_time::product(builder, std::span(tuples).subspan(shared));
  const ValueId indices = run_time::reshape(builder, node.input(1), {batch, each, Integers::number(builder, depth)});
  Integers picked(builder, run_time::along(run_time::positions(batch), 0, 3));
  for (int64_t i = 0; i < depth; ++i) {
    // Looking an index up among the positions of its axis checks it, and counts a negative one from the end.
    const ValueId all = run_time::along(run_time::positions(sizes[shared + i]), 2, 3);
    const ValueId position = builder.add(op::Lookup{2}, {all, builder.add(op::Take{2, {i}}, {indices})});
    picked = picked * sizes[shared + i] + Integers(builder, position);
  }
  const auto row = std::span(sizes).subspan(shared + depth);
  tuples.insert(tuples.end(), row.begin(), row.end());
  const run_time::Sizes table = {run_time::product(builder, std::span(sizes).first(shared + depth)),
                                 run_time::product(builder, row)};
  return {run_time::reshape(builder, node.input(0), table), run_time::flatten(builder, picked.id()), tuples};
}

Operand gather_nd(NodeReader& node) {
  const Rows rows = pick_rows(node, node.integer("batch_dims", 0));
  return run_time::reshape(node.builder(), run_time::pick(rows.table, 0, {node.builder(), rows.picked}),
                           rows.picked_sizes);
}

/// PyTorch's assignment to a slice. The updates are appended to the table, and each row is taken from one or the other.
ValueId replace_rows(GraphBuilder& builder, ValueId table, const std::vector<int64_t>& picked, ValueId updates) {
  const int64_t count = builder.shape(table)[0];
  std::unordered_map<int64_t, int64_t> replaced;
  for (int64_t i = 0; i < std::ssize(picked); ++i) replaced[picked[i]] = count + i;
  const auto source = [&](int64_t row) { return replaced.contains(row) ? replaced[row] : row; };
  return take(builder, builder.add(op::Concat{0}, {table, updates}), 0, count, source);
}

Operand scatter_nd(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const op::Combination combination = read_combination(node);
  const Rows rows = pick_rows(node, 0);
  Shape wanted;
  for (const run_time::Integers& size : rows.picked_sizes) wanted.push_back(size.known().value_or(kRunTimeSize));
  if (const Shape given = builder.graph().shape(node.input(2)); !std::ranges::equal(given, wanted, may_match)) {
    refuse("the updates have shape {}, but must have {}", to_string(given), to_string(wanted));
  }
  const run_time::Sizes sizes = {run_time::sizes_of(builder, rows.picked)[0],
                                 run_time::sizes_of(builder, rows.table)[1]};
  const ValueId updates = run_time::reshape(builder, node.input(2), sizes);
  const Tensor* known = builder.graph().constant(rows.picked);
  const ValueId result = known != nullptr && combination == op::Combination::Replace &&
                                 !has_run_time_size(builder.graph().shape(rows.table))
                             ? replace_rows(builder, rows.table, known->integers, updates)
                             : builder.add(op::Scatter{0, combination},
                                           {rows.table, run_time::unsqueeze(builder, rows.picked, {1}), updates});
  return run_time::reshape(builder, result, run_time::sizes_of(builder, node.input(0)));
}

/// Where the updates are shorter than the data on another axis, the rest of that axis passes by.
ValueId scatter_into(NodeReader& node, const op::Scatter& scatter, ValueId data) {
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.shape(data);
  const Shape updates = node.shape(2);
  for (int axis = 0; axis < std::min(std::ssize(shape), std::ssize(updates)); ++axis) {
    if (axis == scatter.axis || updates[axis] >= shape[axis]) continue;
    const ValueId head = scatter_into(node, scatter, slice(builder, data, axis, 0, updates[axis]));
    return builder.add(op::Concat{axis},
                       {head, slice(builder, data, axis, updates[axis], shape[axis] - updates[axis])});
  }
  return builder.add(scatter, {data, node.input(1), node.input(2)});
}

Operand scatter_elements(NodeReader& node) {
  const op::Scatter scatter{node.axis("axis", 0, node.rank(0)), read_combination(node)};
  if (node.depends_on_data(SIZE_MAX)) return node.builder().add(scatter, node.inputs());
  return scatter_into(node, scatter, node.input(0));
}

/// Writes a run of tokens into a cache, for each sample from its own position.
Operand tensor_scatter(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int rank = node.rank(1);
  const int axis = node.axis("axis", -2, std::min(node.rank(0), rank));
  ValueId targets = positions(builder, node.shape(1)[axis], axis, rank);
  if (node.has_input(2)) targets = builder.binary(Add, targets, align(builder, node.input(2), 0, rank));
  if (node.choice("mode", {"linear", "circular"}) == "circular") {
    targets = with_scalar(builder, Mod, targets, static_cast<double>(node.shape(0)[axis]));
  }
  return builder.add(op::Scatter{axis}, {node.input(0), targets, node.input(1)});
}

}  // namespace

std::span<const Operator> scatter_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"GatherND", gather_nd, Place::Array, "as Gather"},
      {"Scatter", scatter_elements, Place::Host},
      {"ScatterElements", scatter_elements, Place::Host, "no `mean`"},
      {"ScatterND", scatter_nd, Place::Array,
       "with constant indices and no `reduction`; otherwise on the host; no `mean`"},
      {"TensorScatter", tensor_scatter, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
