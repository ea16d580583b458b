#include "compiler/partition/costs.h"

#include <llvm/ADT/STLExtras.h>

#include <optional>

#include "arch/boards.h"
#include "compiler/ir/geometry/channel_axes.h"
#include "graph/functions.h"
#include "graph/macs.h"
#include "graph/run_time_sizes.h"

namespace systola {
namespace {

// What the host spends on an element, in multiply-accumulates.
constexpr double kCopyWork = 0.5;
constexpr double kSimpleWork = 3;
constexpr double kTranscendentalWork = 20;
constexpr double kPackingWork = 6;

constexpr double kStartSeconds = 20e-6;

/// The array turns lanes into pixels an element at a time, and changes weights as it goes.
constexpr double kScatterCycles = 2;
/// SIMD passes for a smooth curve, where no drain has a table for it.
constexpr double kCurvePasses = 30;

ZynqFamily family_of(const Target& target) {
  return target.bus.board != nullptr ? target.bus.board->family : ZynqFamily::UltraScale;
}

/// Sizes that depend on the data count as 1.
double elements_of(const Shape& shape) { return static_cast<double>(element_count(assume_size(shape, 1))); }

/// Over all axes of a window, the input positions that an output reads.
double taps_of(const op::Window& window) {
  double taps = 1;
  for (const op::AxisWindows& axis : window.axes) {
    double total = 0;
    for (const auto& positions : axis.windows) total += static_cast<double>(positions.size());
    taps *= total / std::max(1.0, static_cast<double>(axis.windows.size()));
  }
  return taps;
}

double work_per_element(const Node& node) {
  const Operation& operation = node.operation;
  if (std::holds_alternative<op::Reshape>(operation)) return kCopyWork;
  if (std::holds_alternative<op::Softmax>(operation)) return kTranscendentalWork;
  if (const auto* window = std::get_if<op::Window>(&operation)) return 1 + taps_of(*window);
  if (const auto* unary = std::get_if<op::Unary>(&operation)) {
    return kind_of(unary->function) == UnaryKind::Lines ? kSimpleWork : kTranscendentalWork;
  }
  const auto* binary = std::get_if<op::Binary>(&operation);
  return binary != nullptr && kind_of(binary->function) == BinaryKind::Other ? kTranscendentalWork : kSimpleWork;
}

/// Knows along which axis the array would hold each tensor's channels, from the products before it or after it.
class ArrayCosts {
 public:
  ArrayCosts(const Graph& array_nodes, const Target& target)
      : graph_(array_nodes),
        target_(target),
        produced_(produced_channel_axes(array_nodes)),
        wanted_(wanted_channel_axes(array_nodes, target.has(Capability::ComputedWeights))) {}

  double cycles(const Node& node) const {
    const Shape& shape = graph_.shape(node.result);
    // Computed tiles transpose a vector a cycle.
    if (scatters(node) && !target_.has(Capability::ComputedWeights)) {
      double elements = elements_of(shape);
      if (std::holds_alternative<op::Window>(node.operation)) elements = elements_of(graph_.shape(node.inputs[0]));
      return kScatterCycles * elements;
    }
    if (only_reorders(node)) return 0;
    const int axis = produced_[node.result].value_or(input_channel_axis(shape, wanted_[node.result]));
    const auto vectors = static_cast<double>(layout_along(shape, axis).vectors(target_.array_size));
    if (const auto* window = std::get_if<op::Window>(&node.operation)) return vectors * taps_of(*window);
    const auto* unary = std::get_if<op::Unary>(&node.operation);
    const bool is_slow = unary != nullptr && is_curve(unary->function) && !target_.has(Capability::Drain);
    return vectors * (is_slow ? kCurvePasses : 1);
  }

 private:
  /// Whether channels turn into pixels, or pixels into channels.
  bool scatters(const Node& node) const {
    const ValueId in = node.inputs[0];
    const ValueId out = node.result;
    if (const auto* window = std::get_if<op::Window>(&node.operation)) {
      return produced_[in] &&
             llvm::is_contained(llvm::map_range(window->axes, [](auto& each) { return each.axis; }), *produced_[in]);
    }
    if (!only_reorders(node)) return false;
    const Shape& shape = graph_.shape(out);
    if (produced_[out] && wanted_[out]) {
      return layout_along(shape, *produced_[out]) != layout_along(shape, *wanted_[out]);
    }
    // A port holds its channels second or last.
    const auto suits_a_port = [&](ValueId id, std::optional<int> axis) {
      return axis && (*axis == 1 || *axis + 1 == std::ssize(graph_.shape(id)));
    };
    return !suits_a_port(out, produced_[out]) && !(wanted_[out] && suits_a_port(in, wanted_[in]));
  }

  const Graph& graph_;
  const Target& target_;
  std::vector<std::optional<int>> produced_;
  std::vector<std::optional<int>> wanted_;
};

}  // namespace

int64_t product_macs(const Graph& graph, const Node& node) {
  const auto elements = [&](ValueId id) { return static_cast<int64_t>(elements_of(graph.shape(id))); };
  if (std::holds_alternative<op::MatMul>(node.operation)) {
    return elements(node.result) * assume_size(graph.shape(node.inputs[0]), 1).back();
  }
  const auto* conv = std::get_if<op::Conv>(&node.operation);
  if (conv == nullptr || elements(node.result) == 0) return 0;
  const Shape& weights = graph.shape(node.inputs[1]);
  if (conv->transposed) return elements(node.inputs[0]) * (elements(node.inputs[1]) / std::max<int64_t>(weights[0], 1));
  return count_macs(*conv, assume_size(graph.shape(node.inputs[0]), 1), weights,
                    assume_size(graph.shape(node.result), 1));
}

double work_seconds(double macs, const Target& target) { return macs / host_macs_a_second(family_of(target)); }

double host_seconds(const Graph& graph, const Node& node, const Target& target) {
  const double work =
      static_cast<double>(product_macs(graph, node)) + work_per_element(node) * elements_of(graph.shape(node.result));
  return work_seconds(work, target);
}

double crossing_seconds(const Shape& shape, const Target& target) {
  return kStartSeconds + work_seconds(kPackingWork * elements_of(shape), target);
}

std::vector<double> array_seconds(const Graph& graph, const Marks& on_host, const Target& target) {
  Graph array_nodes = graph;
  std::erase_if(array_nodes.nodes, [&](const Node& node) { return on_host[node.result]; });
  const ArrayCosts costs(array_nodes, target);
  const double clock_mhz = target.bus.board != nullptr ? target.bus.clock_mhz : default_clock_mhz(family_of(target));
  std::vector<double> seconds(graph.values.size());
  for (const Node& node : array_nodes.nodes) seconds[node.result] = costs.cycles(node) / (1e6 * clock_mhz);
  return seconds;
}

}  // namespace systola
