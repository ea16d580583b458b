// The partition into one program with the host before it and after it, and the refusal of models that need more.

#include <algorithm>
#include <string>

#include "compiler/cut_refusal.h"
#include "compiler/ir/geometry/channel_axes.h"
#include "compiler/partition/array_support.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/products.h"
#include "graph/inference/producers.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

class EndsAssigner {
 public:
  EndsAssigner(const Graph& graph, const Marks& wanted, const Target& target, bool host_ops)
      : graph_(graph),
        target_(target),
        host_ops_(host_ops),
        producers_(find_producers(graph)),
        follows_product_(with_descendants(graph, mark_results(graph, is_product))),
        feeds_product_(with_ancestors(graph, mark_results(graph, is_product))),
        host_only_(mark_results(graph, [&](const Node& node) {
          return array_obstacle(graph, node, target).has_value() || (wanted[node.result] && !is_in_middle(node));
        })) {}

  Stages assign() const {
    check_host_nodes();
    Marks before = with_ancestors(graph_, mark_results(graph_, [&](const Node& node) {
                                    return host_only_[node.result] && !follows_product_[node.result];
                                  }));
    const auto axes = produced_channel_axes(graph_);
    Marks after = with_descendants(graph_, mark_results(graph_, [&](const Node& node) {
                                     if (!follows_product_[node.result] || feeds_product_[node.result]) return false;
                                     return host_only_[node.result] || (host_ops_ && scatters_lanes(node, axes));
                                   }));
    if (host_ops_) {
      extend_before(before);
      extend_after(after);
    }
    Stages stages(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      if (!before[node.result]) stages[node.result] = after[node.result] ? 2 : 1;
    }
    return stages;
  }

 private:
  bool is_in_middle(const Node& node) const { return follows_product_[node.result] && feeds_product_[node.result]; }

  /// Reading an integer input as real numbers is part of packing it, as it is for any driver.
  bool only_converts_input(const Node& node) const {
    const bool converts =
        std::holds_alternative<op::Cast>(node.operation) && is_floating(graph_.values[node.result].type.element);
    return (converts || only_reorders(node)) && !follows_product_[node.result];
  }

  bool is_refused(const Node& node) const {
    if (!host_only_[node.result]) return false;
    return is_in_middle(node) || (!host_ops_ && !only_converts_input(node));
  }

  std::string describe(const Node& node) const {
    std::string text = fmt::format("node '{}' ({}) cannot run on the array: {}", printable(node.name),
                                   printable(node.origin), array_obstacle(graph_, node, target_).value_or(""));
    if (is_in_middle(node) && !is_product(node)) text += ". It lies between two layers";
    return text + ". --host-ops true would run it on the host";
  }

  /// Whether the result still has the name that GraphBuilder gave it, in place of one from the model.
  bool has_made_up_name(const Node& node) const {
    return (graph_.name(node.result) + ".")
        .starts_with(fmt::format("{}/{}.", node.name, operation_name(node.operation)));
  }

  /// The tensors that are computed last before the marked values, of those that give the array a product to run.
  std::vector<std::string> cut_before(const Marks& refused) const {
    Marks lost = with_descendants(graph_, refused);
    // An ONNX node may have become several nodes, and -o knows only the tensors around them all.
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      for (const ValueId id : node->inputs) {
        if (!lost[node->result] || producers_[id] == nullptr) continue;
        if (producers_[id]->name == node->name || has_made_up_name(*producers_[id])) lost[id] = true;
      }
    }
    std::vector<std::string> names;
    const auto keep = [&](ValueId id) {
      if (!lost[id] && follows_product_[id]) add_once(names, graph_.name(id));
    };
    std::ranges::for_each(graph_.outputs, keep);
    for (const Node& node : graph_.nodes) {
      if (lost[node.result]) std::ranges::for_each(node.inputs, keep);
    }
    return names;
  }

  void check_host_nodes() const {
    constexpr size_t kMostListed = 12;
    const Marks refused = mark_results(graph_, [&](const Node& node) { return is_refused(node); });
    std::vector<std::string> lines;
    std::vector<std::string> origins;
    int64_t unlisted = 0;
    for (const Node& node : graph_.nodes) {
      if (!refused[node.result]) continue;
      const bool is_new_kind = std::ranges::count(origins, node.origin) == 0;
      add_once(origins, node.origin);
      if (is_new_kind || lines.size() < kMostListed) {
        add_once(lines, describe(node));
      } else {
        ++unlisted;
      }
    }
    if (lines.empty()) return;
    if (unlisted > 0) lines.push_back(fmt::format("and {} of the same kinds", counted(unlisted, "more node")));
    throw CutRefusal(join(lines, "\n"), "Or, to compile the model up to there, give", cut_before(refused));
  }

  /// Whether a large channels-first tensor is reshaped across its channels. The array would turn lanes into pixels, at
  /// up to a weight tile for each element, where the host only copies. The same goes for a tensor of one channel on the
  /// 8-bit core, such as a detector's distances: all that follows would use one lane, and would round coordinates to a
  /// digit.
  bool scatters_lanes(const Node& node, const std::vector<std::optional<int>>& axes) const {
    constexpr int64_t kSmall = 4096;
    const std::optional<int> axis = axes[node.inputs[0]];
    if (!std::holds_alternative<op::Reshape>(node.operation) || !axis) return false;
    const Shape& shape = graph_.shape(node.inputs[0]);
    if (element_count(shape) <= kSmall) return false;
    if (target_.has(Capability::Digits) && shape[*axis] == 1) return true;
    return !axes[node.result] && layout_along(shape, *axis).channel_stride > 1;
  }

  /// The arithmetic that follows a host operator, such as scaling an image of bytes, may need floats' range.
  void extend_before(Marks& before) const {
    for (const Node& node : graph_.nodes) {
      const auto is_host_result = [&](ValueId id) { return before[id] && producers_[id] != nullptr; };
      const auto is_on_host = [&](ValueId id) { return before[id] || producers_[id] == nullptr; };
      const bool is_light = only_reorders(node) || maps_each_element(graph_, node) || !feeds_product_[node.result];
      if (is_light && std::ranges::any_of(node.inputs, is_host_result) &&
          std::ranges::all_of(node.inputs, is_on_host)) {
        before[node.result] = true;
      }
    }
  }

  /// Data movement that only the host reads, and arithmetic on moved data, would cost layers of their own. Arithmetic
  /// straight after a layer fuses into it, and stays.
  void extend_after(Marks& after) const {
    Marks stays(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      const Operation& operation = node.operation;
      const bool is_arithmetic =
          std::holds_alternative<op::Unary>(operation) || std::holds_alternative<op::Binary>(operation);
      stays[node.result] = is_product(node) || std::holds_alternative<op::Window>(operation) ||
                           (is_arithmetic && reads_any(node, stays));
    }
    for (const ValueId id : graph_.outputs) stays[id] = true;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (!stays[node->result]) after[node->result] = true;
      for (const ValueId id : node->inputs) {
        if (!after[node->result]) stays[id] = true;
      }
    }
  }

  const Graph& graph_;
  const Target& target_;
  bool host_ops_;
  std::vector<const Node*> producers_;
  Marks follows_product_;  ///< both count the results of products themselves
  Marks feeds_product_;
  Marks host_only_;
};

}  // namespace

Stages stages_at_ends(const Graph& graph, const Marks& wanted, const Target& target, bool may_use_host) {
  return EndsAssigner(graph, wanted, target, may_use_host).assign();
}

}  // namespace systola
