#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/onnx/source.h"
#include "graph/builder.h"

namespace systola::onnx_import {

/// A list of tensors, whose length is known at compile time.
using Sequence = std::vector<ValueId>;

/// The result of a node that was refused, and all that depends on it.
struct Refused {};

/// What an ONNX name stands for. The monostate is an optional input or output that is left out.
using Operand = std::variant<std::monostate, ValueId, Sequence, Refused>;

/// Converts a node's subgraph, given its inputs, and gives its outputs. With a list to put them in, the faults of its
/// nodes, such as shapes that do not fit, do not refuse the model.
using SubgraphRunner =
    std::function<std::vector<Operand>(const SourceGraph&, std::vector<Operand>, std::vector<std::string>* faults)>;

/// What an operator's conversion sees of its node. It notes every read, so that an input or attribute that the
/// conversion does not know is refused rather than ignored. A read refuses what is missing or malformed.
class NodeReader {
 public:
  NodeReader(GraphBuilder& builder, int64_t opset, std::vector<Operand> inputs, const Attributes& attributes,
             SubgraphRunner runner = {});

  GraphBuilder& builder() const { return builder_; }
  int64_t opset() const { return opset_; }

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const;
  const Operand& operand(size_t index);
  ValueId input(size_t index);
  std::vector<ValueId> inputs();
  Sequence sequence(size_t index);
  Shape shape(size_t index) { return builder_.shape(input(index)); }
  int rank(size_t index) { return builder_.rank(input(index)); }

  /// Whether an input has a run-time size, or one from `first_setting` on is not a constant.
  bool depends_on_data(size_t first_setting) const;
  /// For an operator that prepares its inputs, and then converts as another does.
  void replace_input(size_t index, ValueId value) { inputs_.at(index) = value; }

  /// An input that must be known at compile time. `role` is its name in ONNX's documentation.
  const Tensor& constant(size_t index, std::string_view role);
  double constant_scalar(size_t index, std::string_view role);
  Shape constant_integers(size_t index, std::string_view role);

  bool has(std::string_view name) const { return attributes_.contains(name); }
  /// Without a default, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {});
  float real(std::string_view name, std::optional<float> otherwise = {});
  bool flag(std::string_view name, bool otherwise = false);
  /// One of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  std::optional<Shape> integers(std::string_view name);
  /// An axis of a tensor of this rank, counted from the front.
  int axis(std::string_view name, std::optional<int64_t> otherwise, int rank);
  /// A count from 1 to the limit on a tensor's size.
  int64_t count(std::string_view name, std::optional<int64_t> otherwise = {});
  /// `length` numbers from `least` to that limit, which is also their default.
  Shape sizes(std::string_view name, size_t length, int64_t least);

  template <typename Kind>
  const Kind* attribute(std::string_view name) {
    const Attribute* found = find(name);
    if (found != nullptr && !std::holds_alternative<Kind>(*found)) refuse_kind(name);
    return std::get_if<Kind>(found);
  }

  // Lists that are an attribute in early opsets and an input in later ones.
  std::optional<Shape> integers(std::string_view name, size_t index);
  std::vector<float> reals(std::string_view name, size_t index);

  /// For attributes that, by their definition, cannot change the results that we compute.
  void accept(std::initializer_list<std::string_view> names);

  const SourceGraph& subgraph(std::string_view name);
  /// Adds the nodes of a subgraph, once for each call.
  std::vector<Operand> run(const SourceGraph& graph, std::vector<Operand> inputs,
                           std::vector<std::string>* faults = nullptr) const {
    return runner_(graph, std::move(inputs), faults);
  }

  size_t output_count() const { return outputs_.size(); }
  /// Whether anything reads an output.
  bool is_wanted(size_t index) const { return index < wanted_.size() && wanted_[index]; }
  void set_output(size_t index, Operand operand);

  /// Runs a conversion, and gives the node's outputs. `wanted` tells of each whether anything reads it.
  std::vector<Operand> convert(Operand (*conversion)(NodeReader&), std::vector<bool> wanted);

 private:
  /// Refuses the first input or attribute that was never read.
  void check_all_read() const;
  const Attribute* find(std::string_view name);
  [[noreturn]] static void refuse_kind(std::string_view name);

  GraphBuilder& builder_;
  int64_t opset_;
  std::vector<Operand> inputs_;
  const Attributes& attributes_;
  SubgraphRunner runner_;
  std::vector<bool> inputs_read_;
  std::vector<const Attribute*> attributes_read_;
  std::vector<bool> wanted_;
  std::vector<Operand> outputs_;
};

/// Counts a negative axis from the end. Refuses one that a tensor of this rank lacks.
int resolve_axis(int64_t axis, int rank);

/// The same for a list, which may not repeat an axis. No list means every axis.
std::vector<int> resolve_axes(const std::optional<Shape>& axes, int rank);

}  // namespace systola::onnx_import
