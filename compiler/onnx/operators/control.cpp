// Operators with subgraphs. The compiler decides which branch is taken and how often a loop turns, and adds the nodes
// of each turn.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

using Operands = std::vector<Operand>;

Operand give(NodeReader& node, const Operands& outputs) {
  for (size_t i = 1; i < outputs.size(); ++i) node.set_output(i, outputs[i]);
  return outputs.empty() ? Operand() : outputs[0];
}

ValueId as_tensor(const Operand& operand) {
  const auto* value = std::get_if<ValueId>(&operand);
  if (value == nullptr) refuse("its body gives something else where a tensor must be");
  return *value;
}

Operand branch(NodeReader& node) {
  const bool condition = node.constant_scalar(0, "cond") != 0;
  node.accept({"then_branch", "else_branch"});
  return give(node, node.run(node.subgraph(condition ? "then_branch" : "else_branch"), {}));
}

/// What a body's turns hand on to each other, and what each of them leaves for the outputs.
class Turns {
 public:
  /// The body's outputs are `skipped` others, then the state, then those that are collected.
  Turns(NodeReader& node, Operands state, size_t skipped)
      : node_(node), body_(node.subgraph("body")), state_(std::move(state)), skipped_(skipped) {
    if (body_.outputs.size() < skipped + state_.size()) {
      refuse("its body has {} outputs, but must have {} or more", body_.outputs.size(), skipped + state_.size());
    }
    collected_.resize(body_.outputs.size() - skipped - state_.size());
  }

  /// The body's inputs are `before`, the state and `after`. Gives all its outputs.
  Operands turn(Operands before, const Operands& after) {
    before.insert(before.end(), state_.begin(), state_.end());
    before.insert(before.end(), after.begin(), after.end());
    Operands results = node_.run(body_, std::move(before));
    size_t next = skipped_;
    for (Operand& value : state_) value = results[next++];
    for (Sequence& values : collected_) values.push_back(as_tensor(results[next++]));
    return results;
  }

  const SourceGraph& body() const { return body_; }
  const std::vector<Sequence>& collected() const { return collected_; }

  /// The final state, and each collected output stacked along its axis, backwards where its direction is 1.
  Operands finish(const Shape& axes, const Shape& directions) const {
    Operands outputs = state_;
    for (size_t i = 0; i < collected_.size(); ++i) {
      Sequence parts = collected_[i];
      if (directions[i] != 0) std::ranges::reverse(parts);
      if (parts.empty() && node_.is_wanted(outputs.size())) {
        refuse("it never turns, so its output {} is empty; export the model without it", outputs.size());
      }
      outputs.push_back(parts.empty() ? Operand() : stack(node_.builder(), std::move(parts), axes[i]));
    }
    return outputs;
  }

 private:
  NodeReader& node_;
  const SourceGraph& body_;
  Operands state_;
  size_t skipped_;
  std::vector<Sequence> collected_;
};

Operands operands(NodeReader& node, size_t first, size_t end) {
  Operands values;
  for (size_t i = first; i < end; ++i) values.push_back(node.operand(i));
  return values;
}

/// A loop's counter and condition are scalars, unless the body declares them as lists of one.
ValueId loop_variable(GraphBuilder& builder, const SourceGraph& body, size_t input, int64_t value,
                      ElementType element) {
  const bool listed = input < body.inputs.size() && body.inputs[input].shape && body.inputs[input].shape->size() == 1;
  return builder.constant(Tensor{element, listed ? Shape{1} : Shape{}, {}, {value}});
}

Operand loop(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const double most = node.has_input(0) ? node.constant_scalar(0, "M") : INFINITY;
  const bool conditional = node.has_input(1);
  bool goes_on = !conditional || node.constant_scalar(1, "cond") != 0;
  Turns turns(node, operands(node, 2, node.input_count()), 1);
  for (int64_t turn = 0; static_cast<double>(turn) < most && goes_on; ++turn) {
    const Operands results = turns.turn({loop_variable(builder, turns.body(), 0, turn, ElementType::Int64),
                                         loop_variable(builder, turns.body(), 1, 1, ElementType::Bool)},
                                        {});
    const Tensor* condition = builder.graph().constant(as_tensor(results[0]));
    if (!conditional) {
      const bool holds = condition != nullptr && condition->size() == 1 && condition->at(0) != 0;
      if (holds || static_cast<double>(turn + 1) >= most) continue;
      refuse(
          "it has no input 'cond', so ONNX ignores its body's condition, while onnxruntime obeys it; give it a 'cond' "
          "that is true, or make the body's condition true");
    }
    if (condition == nullptr || condition->size() != 1) {
      refuse("whether it goes on depends on the model's input; export it with a fixed number of turns");
    }
    goes_on = condition->at(0) != 0;
  }
  const Shape zeros(turns.collected().size());
  return give(node, turns.finish(zeros, zeros));
}

/// A list with an entry for each scanned input or output, which is zeros by default.
Shape scan_list(NodeReader& node, std::string_view name, size_t count) {
  Shape values = node.integers(name).value_or(Shape(count));
  if (values.size() != count) refuse("'{}' is {}, but must have {} entries", name, to_string(values), count);
  return values;
}

/// Gives the element at a position of an axis, without that axis.
ValueId element_at(GraphBuilder& builder, ValueId x, int axis, int64_t position) {
  return gather(builder, x, axis, integer_constant(builder, {}, {position}));
}

/// The length that tensors share, each along its own axis. Resolves the axes.
int64_t common_length(GraphBuilder& builder, const Operands& tensors, Shape& axes) {
  Shape lengths;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const ValueId x = as_tensor(tensors[i]);
    axes[i] = resolve_axis(axes[i], rank_of(builder, x));
    lengths.push_back(builder.shape(x)[axes[i]]);
  }
  if (lengths != Shape(lengths.size(), lengths[0])) refuse("its inputs differ in length: {}", to_string(lengths));
  return lengths[0];
}

Operands scan_once(NodeReader& node, const Operands& inputs, std::string_view directions_name) {
  GraphBuilder& builder = node.builder();
  const int64_t count = node.count("num_scan_inputs");
  if (count > std::ssize(inputs)) refuse("'num_scan_inputs' is {}, but it has {} inputs", count, inputs.size());
  const Operands scanned(inputs.end() - count, inputs.end());
  Turns turns(node, {inputs.begin(), inputs.end() - count}, 0);
  Shape axes = scan_list(node, "scan_input_axes", count);
  const Shape directions = scan_list(node, directions_name, count);
  const int64_t length = common_length(builder, scanned, axes);
  for (int64_t turn = 0; turn < length; ++turn) {
    Operands elements;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position = directions[i] != 0 ? length - 1 - turn : turn;
      elements.emplace_back(element_at(builder, as_tensor(scanned[i]), static_cast<int>(axes[i]), position));
    }
    turns.turn({}, elements);
  }
  const size_t outputs = turns.collected().size();
  const Shape output_axes = scan_list(node, "scan_output_axes", outputs);
  return turns.finish(output_axes, scan_list(node, "scan_output_directions", outputs));
}

/// In opset 8 every input and output has a batch axis in front, and the first input holds the sequences' lengths.
Operands scan_batch(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Operands inputs = operands(node, 1, std::max<size_t>(node.input_count(), 2));
  Shape axes(inputs.size());
  const int64_t batch = common_length(builder, inputs, axes);
  std::vector<Sequence> results(node.output_count());
  for (int64_t sample = 0; sample < batch; ++sample) {
    Operands own;
    for (const Operand& input : inputs) own.emplace_back(element_at(builder, as_tensor(input), 0, sample));
    Operands outputs = scan_once(node, own, "directions");
    outputs.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(as_tensor(outputs[i]));
  }
  Operands outputs;
  for (const Sequence& parts : results) outputs.push_back(parts.empty() ? Operand() : stack(builder, parts, 0));
  return outputs;
}

Operand scan(NodeReader& node) {
  if (node.opset() < 9) return give(node, scan_batch(node));
  return give(node, scan_once(node, operands(node, 0, node.input_count()), "scan_input_directions"));
}

Operand sequence_map(NodeReader& node) {
  const size_t length = node.sequence(0).size();
  const Operands inputs = operands(node, 0, node.input_count());
  Turns turns(node, {}, 0);
  for (size_t turn = 0; turn < length; ++turn) {
    Operands elements;
    for (const Operand& input : inputs) {
      const auto* values = std::get_if<Sequence>(&input);
      if (values != nullptr && values->size() != length) refuse("its sequences differ in length");
      elements.push_back(values != nullptr ? Operand((*values)[turn]) : input);
    }
    turns.turn({}, elements);
  }
  return give(node, {turns.collected().begin(), turns.collected().end()});
}

}  // namespace

std::span<const Operator> control_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"If", branch, Place::Compiler,
       "where the condition depends on the data, both branches run and the host chooses"},
      {"Loop", loop, Place::Compiler, "unrolled, so the number of turns must be known at compile time"},
      {"Scan", scan, Place::Compiler, "unrolled; no `sequence_lens` in opset 8"},
      {"SequenceMap", sequence_map, Place::Compiler, "unrolled"},
  });
  return table;
}

}  // namespace systola::onnx_import
