#include "runtime/camera/pixel_trace.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/interpreter.h"
#include "graph/run_time_sizes.h"
#include "runtime/batch.h"
#include "runtime/session/host_work.h"

namespace systola {
namespace {

template <typename... Operations>
bool is_one_of(const Node& node) {
  return (std::holds_alternative<Operations>(node.operation) || ...);
}

class Tracer {
 public:
  Tracer(const PictureInput& input, const TensorType& type) : element_(type.element) {
    Tensor sources{ElementType::Float32, type.shape, std::vector<float>(element_count(type.shape))};
    for (int colour = 0; colour < input.channels(); ++colour) {
      trace_.values.push_back(input.values_of(colour));
      for (int64_t pixel = 0, byte = colour; byte < sources.size(); ++pixel, byte += input.channels()) {
        sources.floats[input.element_of(pixel, colour)] = static_cast<float>(byte + 1);
      }
    }
    trace_.sources[type.name] = std::move(sources);
  }

  bool follow(const Graph& graph, const Node& node) {
    std::vector<const Tensor*> operands;
    for (const ValueId id : node.inputs) {
      const auto found = trace_.sources.find(graph.name(id));
      if (graph.constant(id) != nullptr) continue;
      if (found == trace_.sources.end()) return false;
      found->second.shape = graph.shape(id);
      operands.push_back(&found->second);
    }
    TensorType type = graph.values[node.result].type;
    if (operands.empty() || has_run_time_size(type.shape)) return false;

    if (is_one_of<op::Unary, op::Binary, op::Cast>(node)) {
      if (has_zeros_ || operands.size() != 1 || operands[0]->size() != element_count(type.shape)) return false;
      Tensor sources{ElementType::Float32, type.shape, operands[0]->floats};
      if (!change_values(graph, node, sources)) return false;
      // The other tensors hold the values as they were.
      trace_.sources = {{type.name, std::move(sources)}};
      return true;
    }
    if (!only_moves(node.operation) || operands.size() != node.inputs.size()) return false;
    has_zeros_ |= pads(node.operation);
    type.element = ElementType::Float32;
    trace_.sources[type.name] = evaluate(node.operation, operands, type);
    return true;
  }

  PixelTrace finish() && { return std::move(trace_); }

 private:
  int64_t colours() const { return std::ssize(trace_.values); }

  /// The constant as a column with a row for each colour, if it is the same wherever that colour meets it.
  std::optional<Tensor> by_colour(const Tensor& constant, const Tensor& sources) const {
    const Tensor reals = conform(constant, {"", ElementType::Float32, constant.shape});
    const Tensor zeros{ElementType::Float32, sources.shape, std::vector<float>(sources.floats.size())};
    const Tensor spread = evaluate(op::Binary{}, {&zeros, &reals}, {"", ElementType::Float32, sources.shape});
    Tensor column{ElementType::Float32, {colours(), 1}, std::vector<float>(colours())};
    const auto own = [&](size_t i) -> float& {
      return column.floats[(static_cast<int64_t>(sources.floats[i]) - 1) % colours()];
    };
    for (size_t i = 0; i < spread.floats.size(); ++i) own(i) = spread.floats[i];
    for (size_t i = 0; i < spread.floats.size(); ++i) {
      if (own(i) != spread.floats[i]) return std::nullopt;
    }
    return column;
  }

  bool change_values(const Graph& graph, const Node& node, const Tensor& sources) {
    const ElementType element = graph.values[node.result].type.element;
    if (!is_floating(element) || (!is_floating(element_) && !is_one_of<op::Cast>(node))) return false;
    element_ = element;
    if (is_one_of<op::Cast>(node)) return element != ElementType::Float16;

    Tensor table{ElementType::Float32, {colours(), 256}};
    for (const auto& row : trace_.values) table.floats.insert(table.floats.end(), row.begin(), row.end());
    std::optional<Tensor> column;
    std::vector<const Tensor*> operands;
    for (const ValueId id : node.inputs) {
      if (graph.constant(id) != nullptr) column = by_colour(*graph.constant(id), sources);
      if (graph.constant(id) != nullptr && !column) return false;
      operands.push_back(graph.constant(id) != nullptr ? &*column : &table);
    }
    const Tensor changed = evaluate(node.operation, operands, {"", element, table.shape});
    for (int64_t colour = 0; colour < colours(); ++colour) {
      std::copy_n(changed.floats.begin() + 256 * colour, 256, trace_.values[colour].begin());
    }
    return std::ranges::all_of(changed.floats, [](float value) { return std::isfinite(value); });
  }

  PixelTrace trace_;
  ElementType element_;  ///< of the values
  bool has_zeros_ = false;
};

}  // namespace

std::optional<PixelTrace> trace_pixels(const PictureInput& input, const TensorType& type,
                                       std::span<const Graph> graphs) {
  if (element_count(type.shape) >= kMostTracedElements) return std::nullopt;
  Tracer tracer(input, type);
  for (const Graph& graph : graphs) {
    for (const Node& node : graph.nodes) {
      if (!tracer.follow(graph, node)) return std::nullopt;
    }
  }
  return std::move(tracer).finish();
}

}  // namespace systola
