#include "compiler/partition/sides.h"

#include <algorithm>
#include <string>

#include "compiler/ir/geometry/channel_axes.h"
#include "compiler/partition/array_support.h"
#include "compiler/simplify/products.h"
#include "support/error.h"
#include "support/shell_word.h"
#include "support/text.h"

namespace systola {
namespace {

/// A flag for each value.
using Marks = std::vector<bool>;

bool reads_any(const Node& node, const Marks& marks) {
  return std::ranges::any_of(node.inputs, [&](ValueId id) { return marks[id]; });
}

Marks with_descendants(const Graph& graph, Marks marks) {
  for (const Node& node : graph.nodes) {
    if (reads_any(node, marks)) marks[node.result] = true;
  }
  return marks;
}

Marks with_ancestors(const Graph& graph, Marks marks) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (const ValueId id : node->inputs) {
      if (marks[node->result]) marks[id] = true;
    }
  }
  return marks;
}

template <typename Predicate>
Marks mark_results(const Graph& graph, Predicate predicate) {
  Marks marks(graph.values.size());
  for (const Node& node : graph.nodes) marks[node.result] = predicate(node);
  return marks;
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

class SideAssigner {
 public:
  SideAssigner(const Graph& graph, bool host_ops)
      : graph_(graph),
        host_ops_(host_ops),
        producers_(find_producers(graph)),
        host_only_(mark_results(graph, [&](const Node& node) { return array_obstacle(graph, node).has_value(); })),
        follows_product_(with_descendants(graph, mark_results(graph, is_product))),
        feeds_product_(with_ancestors(graph, mark_results(graph, is_product))) {}

  Sides assign() const {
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
    Sides sides(graph_.values.size(), Side::Before);
    for (const Node& node : graph_.nodes) {
      if (!before[node.result]) sides[node.result] = after[node.result] ? Side::After : Side::Array;
    }
    return sides;
  }

 private:
  /// Reading an integer input as real numbers is part of packing it, as it is for any driver.
  bool only_converts_input(const Node& node) const {
    const bool converts =
        std::holds_alternative<op::Cast>(node.operation) && is_floating(graph_.values[node.result].type.element);
    return (converts || only_reorders(node)) && !follows_product_[node.result];
  }

  bool is_refused(const Node& node) const {
    if (!host_only_[node.result]) return false;
    return (follows_product_[node.result] && feeds_product_[node.result]) || (!host_ops_ && !only_converts_input(node));
  }

  std::string describe(const Node& node) const {
    std::string text = fmt::format("node '{}' ({}) cannot run on the array: {}", printable(node.name),
                                   printable(node.origin), array_obstacle(graph_, node).value_or(""));
    if (is_product(node)) return text;
    if (follows_product_[node.result] && feeds_product_[node.result]) {
      return text + ". It lies between two layers, and the host runs only the ends of a model";
    }
    return text + ". --host-ops true would run it on the host";
  }

  /// The tensors of the model that are computed last before the marked values.
  std::vector<std::string> cut_before(const Marks& refused) const {
    // A refused node may be one of several that an ONNX node became; -o knows only the tensors around them all.
    Marks lost = refused;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      for (const ValueId id : node->inputs) {
        if (lost[node->result] && producers_[id] != nullptr && producers_[id]->name == node->name) lost[id] = true;
      }
    }
    lost = with_descendants(graph_, lost);
    std::vector<std::string> names;
    const auto keep = [&](ValueId id) {
      if (!lost[id] && producers_[id] != nullptr) add_once(names, graph_.name(id));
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
    const std::vector<std::string> cut = cut_before(refused);
    if (cut.empty()) refuse("{}\nNothing is computed before that, so export the model without it", join(lines, "\n"));
    refuse("{}\nTo compile the model up to there, give -o {}", join(lines, "\n"), shell_word(join(cut, ",")));
  }

  /// Whether a large channels-first tensor is reshaped across its channels. The array would turn lanes into pixels, at
  /// up to a weight tile for each element, where the host only copies.
  bool scatters_lanes(const Node& node, const std::vector<std::optional<int>>& axes) const {
    constexpr int64_t kSmall = 4096;
    const std::optional<int> axis = axes[node.inputs[0]];
    if (!std::holds_alternative<op::Reshape>(node.operation) || !axis || axes[node.result]) return false;
    const Shape& shape = graph_.shape(node.inputs[0]);
    return element_count(shape) > kSmall && layout_along(shape, *axis).channel_stride > 1;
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
  bool host_ops_;
  std::vector<const Node*> producers_;
  Marks host_only_;
  Marks follows_product_;  ///< both count the results of products themselves
  Marks feeds_product_;
};

}  // namespace

Sides assign_sides(const Graph& graph, bool host_ops) { return SideAssigner(graph, host_ops).assign(); }

std::vector<const Node*> find_producers(const Graph& graph) {
  std::vector<const Node*> producers(graph.values.size());
  for (const Node& node : graph.nodes) producers[node.result] = &node;
  return producers;
}

bool only_reorders(const Node& node) {
  return std::holds_alternative<op::Reshape>(node.operation) || std::holds_alternative<op::Transpose>(node.operation);
}

bool maps_each_element(const Graph& graph, const Node& node) {
  if (std::holds_alternative<op::Unary>(node.operation)) return true;
  return std::holds_alternative<op::Binary>(node.operation) &&
         std::ranges::any_of(node.inputs, [&](ValueId id) { return graph.constant(id) != nullptr; });
}

}  // namespace systola
