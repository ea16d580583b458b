#include "compiler/partition/pack_inputs.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/geometry/layout.h"
#include "compiler/ir/geometry/packing.h"
#include "graph/inference/producers.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// For each output and each tap, the position that it reads, or -1 for padding.
std::vector<int64_t> tap_indices(const ConvAxis& axis) {
  std::vector<int64_t> indices(axis.out_size * axis.kernel, -1);
  for (int64_t tap = 0; tap < axis.kernel; ++tap) {
    for (const Pair& pair : axis.pairs(tap)) indices[pair.out * axis.kernel + tap] = pair.in;
  }
  return indices;
}

/// Finds the inputs of convolutions that the host can hand over in any form.
class HostChains {
 public:
  HostChains(const Graph& graph, const Stages& stages, bool host_ops)
      : graph_(graph),
        stages_(stages),
        host_ops_(host_ops),
        producers_(find_producers(graph)),
        readers_(count_readers(graph)) {}

  /// The values from a first convolution's input back to one that the host has, if the host may compute them all and
  /// nothing else reads them.
  std::vector<ValueId> leading_to(const Node& conv) const {
    if (!std::holds_alternative<op::Conv>(conv.operation) || stages_[conv.result] != 1) return {};
    std::vector<ValueId> chain;
    for (ValueId id = conv.inputs[0]; readers_[id] == 1;) {
      chain.push_back(id);
      if (stages_[id] == 0) return chain;
      const Node& node = *producers_[id];
      if (!only_reorders(node) && !(host_ops_ && maps_each_element(graph_, node))) break;
      id = node.inputs[graph_.constant(node.inputs[0]) != nullptr ? node.inputs.size() - 1 : 0];
    }
    return {};
  }

 private:
  const Graph& graph_;
  const Stages& stages_;
  bool host_ops_;
  std::vector<const Node*> producers_;
  std::vector<int> readers_;
};

class InputPacker {
 public:
  InputPacker(Graph& graph, Stages& stages, const Target& target, bool host_ops)
      : graph_(graph), stages_(stages), target_(target), chains_(graph, stages, host_ops) {}

  std::vector<std::string> run() {
    for (Node node : graph_.nodes) {
      try_packing(node);
      nodes_.push_back(std::move(node));
    }
    graph_.nodes = std::move(nodes_);
    return std::move(notes_);
  }

 private:
  void try_packing(Node& node) {
    const std::vector<ValueId> chain = chains_.leading_to(node);
    if (chain.empty()) return;
    const Shape in = graph_.shape(node.inputs[0]);
    const Shape source = graph_.shape(chain.back());
    const int64_t vectors = layout_along(source.size() == 2 ? source : in, 1).vectors(target_.array_size);
    const auto packing = choose_packing(conv_shapes(graph_, node), target_, Packer::Host, vectors);
    if (!packing) return;

    for (const ValueId id : chain) stages_[id] = 0;
    // A convolution with its channels last brings its own Transpose, which must not pass for a Conv on the host.
    for (Node& earlier : nodes_) {
      if (earlier.name == node.name && only_reorders(earlier) && stages_[earlier.result] == 0)
        earlier.origin = kPackingOrigin;
    }
    base_name_ = graph_.name(chain.back());
    rewrite_conv(node, pack(node.inputs[0], *packing), *packing);
    notes_.push_back(fmt::format("The runtime packs '{}' {} into '{}' {}, so that the first layer fills the array.",
                                 printable(base_name_), to_string(source), printable(graph_.name(node.inputs[0])),
                                 to_string(graph_.shape(node.inputs[0]))));
  }

  ValueId pack(ValueId value, const std::vector<AxisPacking>& packing) {
    Shape gathered = graph_.shape(value);
    const Shape packed = packed_shape(gathered, packing);
    Shape split{gathered[0], gathered[1]};
    std::vector<int> folds_first{0, 1};
    for (int i = 0; i < std::ssize(packing); ++i) {
      const ConvAxis& gather = packing[i].gather;
      gathered[i + 2] = gather.out_size * gather.kernel;
      if (gather.kernel > 1) value = add_node(op::Take{i + 2, tap_indices(gather)}, value, gathered, "taps");
      split.insert(split.end(), {gather.out_size, gather.kernel});
      folds_first.insert(folds_first.begin() + 2 + i, 2 * i + 3);
      folds_first.push_back(2 * i + 2);
    }
    Shape transposed;
    for (const int axis : folds_first) transposed.push_back(split[axis]);
    value = add_node(op::Reshape{}, value, split, "split");
    value = add_node(op::Transpose{folds_first}, value, transposed, "transposed");
    return add_node(op::Reshape{}, value, packed, "packed");
  }

  void rewrite_conv(Node& node, ValueId input, const std::vector<AxisPacking>& packing) {
    const op::Conv conv = conv_along(axes_of(packing, &AxisPacking::packed), count_conv_macs(graph_, node));
    const auto weights = std::make_shared<const Tensor>(pack_weights(*graph_.constant(node.inputs[1]), packing));
    node.operation = conv;
    node.inputs[0] = input;
    node.inputs[1] = add_value(weights->shape, "weights");
    graph_.values.back().constant = weights;
  }

  ValueId add_value(const Shape& shape, const std::string& suffix) {
    std::string name = base_name_ + "_" + suffix;
    const auto has_name = [&](const Value& value) { return value.type.name == name; };
    while (std::ranges::any_of(graph_.values, has_name)) name += "_";
    graph_.values.push_back({{name, ElementType::Float32, shape}});
    stages_.push_back(0);
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  ValueId add_node(Operation operation, ValueId input, const Shape& shape, const std::string& suffix) {
    const ValueId result = add_value(shape, suffix);
    nodes_.push_back({graph_.name(result), kPackingOrigin, std::move(operation), {input}, result});
    return result;
  }

  Graph& graph_;
  Stages& stages_;
  const Target& target_;
  HostChains chains_;
  std::vector<Node> nodes_;
  std::vector<std::string> notes_;
  std::string base_name_;
};

}  // namespace

Marks mark_from_host(const Graph& graph, const Stages& stages, bool host_ops) {
  const HostChains chains(graph, stages, host_ops);
  Marks marks(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!chains.leading_to(node).empty()) marks[node.inputs[0]] = true;
  }
  return marks;
}

std::vector<std::string> pack_inputs(Graph& graph, Stages& stages, const Target& target, bool host_ops) {
  return InputPacker(graph, stages, target, host_ops).run();
}

}  // namespace systola
