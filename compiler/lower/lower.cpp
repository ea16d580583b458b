#include "compiler/lower/lower.h"

#include <algorithm>

#include "compiler/ir/geometry/channel_axes.h"
#include "compiler/lower/lower_operation.h"
#include "compiler/lower/passes/passes.h"
#include "compiler/lower/turn.h"
#include "support/error.h"

namespace systola {
namespace {

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Reshape& /*reshape*/) {
  return reshape_view(builder.view(node.inputs[0]), builder.graph().shape(node.result));
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Cast& /*cast*/) {
  return builder.view(node.inputs[0]);
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Transpose& transpose) {
  return transpose_view(builder.view(node.inputs[0]), transpose, builder.graph().shape(node.result));
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Take& take) {
  Place fill;
  if (take.fill != 0) fill = builder.add_constant({.floats = {take.fill}}, {}, {}).at(0);
  return take_view(builder.view(node.inputs[0]), take, fill, builder.graph().shape(node.result));
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Concat& concat) {
  const Graph& graph = builder.graph();
  const auto computed = std::ranges::find_if(node.inputs, [&](ValueId id) { return graph.constant(id) == nullptr; });
  const int constant_axis = computed == node.inputs.end() ? kNoAxis : builder.natural_axis(builder.view(*computed));
  std::vector<View> views;
  for (const ValueId id : node.inputs) {
    if (element_count(graph.shape(id)) > 0) views.push_back(builder.view(id, constant_axis));
  }
  return concat_views(views, concat, graph.shape(node.result));
}

template <typename HostOperation>
View lower_operation(NetworkBuilder& /*builder*/, const Node& node, const HostOperation& /*operation*/) {
  bug("node '{}' ({}) does not run on the array", node.name, node.origin);
}

/// The list of a view's places takes far more memory than the tensor, so the hopeless go before any is made.
void check_sizes(const Graph& graph, const Target& target) {
  for (const Value& value : graph.values) {
    const int64_t vectors = ceil_div<int64_t>(element_count(value.type.shape), target.array_size);
    if (value.constant == nullptr) check_room(value.type.name, value.type.shape, vectors, target);
  }
}

void bind_inputs(NetworkBuilder& builder) {
  const Graph& graph = builder.graph();
  for (const ValueId id : graph.inputs) {
    const Shape& shape = graph.shape(id);
    const int axis = input_channel_axis(shape, builder.wanted_axis(id));
    builder.label("", "", graph.name(id));
    const View view = builder.add_buffer(BufferKind::Input, shape, layout_along(shape, axis));
    builder.network().buffers[view.buffer].name = graph.name(id);
    builder.network().inputs.push_back({{graph.name(id), shape, axis}, view.buffer});
    builder.set_view(id, view);
  }
}

void lower_nodes(NetworkBuilder& builder) {
  const Graph& graph = builder.graph();
  std::vector<TiledBuffer>& buffers = builder.network().buffers;
  std::vector<int> readers = count_readers(graph);
  for (const Node& node : graph.nodes) {
    builder.label(node.name, node.origin, graph.name(node.result));
    const int64_t first_new_buffer = std::ssize(buffers);
    const View view =
        std::visit([&](const auto& operation) { return lower_operation(builder, node, operation); }, node.operation);
    if (view.buffer >= first_new_buffer) buffers[view.buffer].name = graph.name(node.result);
    builder.set_view(node.result, view);
    for (const ValueId id : node.inputs) {
      if (--readers[id] == 0) builder.set_view(id, {});
    }
  }
}

int choose_output_axis(const NetworkBuilder& builder, const View& view) {
  const int axis = output_channel_axis(view);
  if (!builder.target().has(Capability::ComputedWeights) || view.shape.size() <= 2) return axis;
  // Where every element has a vector of its own, each lane of the port takes a pass.
  const bool is_scattered = builder.natural_axis(view) == kNoAxis;
  return is_scattered && view.shape[1] < view.shape[axis] ? 1 : axis;
}

void bind_output(NetworkBuilder& builder, ValueId id) {
  const std::string& name = builder.graph().name(id);
  std::vector<TiledBuffer>& buffers = builder.network().buffers;
  builder.label(name, "", name);
  View view = builder.view(id);
  const int axis = choose_output_axis(builder, view);
  const Layout layout = layout_along(view.shape, axis);
  view = turn(builder, view, layout);
  if (!view.is_plain() || view.layout != layout || buffers[view.buffer].kind != BufferKind::Temporary) {
    builder.check_fits(view.shape, layout);
    view = builder.copy(make_operand(view, view.shape, layout), view.shape, layout);
  }
  buffers[view.buffer].kind = BufferKind::Output;
  buffers[view.buffer].name = name;
  builder.network().outputs.push_back({{name, view.shape, axis}, view.buffer});
}

}  // namespace

TiledNetwork lower_operations(const Graph& graph, const Target& target) {
  check_sizes(graph, target);
  NetworkBuilder builder(graph, target);
  bind_inputs(builder);
  lower_nodes(builder);
  for (const ValueId id : graph.outputs) bind_output(builder, id);
  return std::move(builder.network());
}

std::vector<TiledPass> tiled_passes(const Target& target) {
  // A step can only fold into a contraction once no Store lies between them.
  std::vector<TiledPass> passes{
      {"fuse_steps", fuse_steps}, {"remove_unused", remove_unused}, {"fold_steps", fold_steps}};
  if (!target.has(Capability::OverlappedUnits) && !target.has(Capability::Drain)) {
    passes.push_back({"multiply_on_array", multiply_on_array});
  }
  passes.push_back({"remove_unused", remove_unused});
  passes.push_back({"order_layers", order_layers});
  if (target.has(Capability::ComputedWeights)) passes.push_back({"make_tiles_early", make_tiles_early});
  return passes;
}

TiledNetwork lower(const Graph& graph, const Target& target) {
  TiledNetwork network = lower_operations(graph, target);
  for (const TiledPass& pass : tiled_passes(target)) pass.run(network);
  return network;
}

}  // namespace systola
