#include "compiler/partition/pixels/rewrite.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "compiler/partition/pack_inputs.h"
#include "compiler/partition/pixels/band.h"
#include "graph/shapes.h"

namespace systola {
namespace {

constexpr ValueId kNoValue = -1;

/// The channels of a packed tensor that a Take of these would pick; -1 stays.
std::vector<int64_t> in_each_phase(const std::vector<int64_t>& indices, int64_t channels, int64_t phases) {
  std::vector<int64_t> packed;
  for (int64_t phase = 0; phase < phases; ++phase) {
    for (const int64_t index : indices) packed.push_back(index < 0 ? index : phase * channels + index);
  }
  return packed;
}

/// For an operand that is broadcast to `whole`. It keeps a size of 1 along the axis.
Tensor pack_constant(const Tensor& constant, const Shape& whole, int axis, int64_t phases) {
  Shape from = constant.shape;
  from.insert(from.begin(), whole.size() - from.size(), 1);
  const bool varies = from[axis] > 1;
  Tensor packed{constant.element, from};
  packed.shape[1] = phases * whole[1];
  if (varies) packed.shape[axis] /= phases;
  const int64_t pixels = split_at_axis(packed.shape, 1).inner;
  const int64_t row = split_at_axis(from, axis).inner;
  for (int64_t element = 0; element < packed.size(); ++element) {
    const int64_t channel = element / pixels % packed.shape[1];
    const int64_t plane = element / pixels / packed.shape[1] * from[1] + channel % whole[1] % from[1];
    const int64_t pixel = element % pixels;
    const int64_t source = varies ? (pixel / row * phases + channel / whole[1]) * row + pixel % row : pixel;
    packed.floats.push_back(constant.floats[plane * pixels * (varies ? phases : 1) + source]);
  }
  return packed;
}

/// The old values stand for the unpacked tensors, and new ones for the packed.
class PixelRewriter {
 public:
  PixelRewriter(Graph& graph, Stages& stages, const Roles& roles, std::span<const int64_t> phases)
      : graph_(graph), stages_(stages), roles_(roles), phases_(phases), packed_(roles.slots.size(), kNoValue) {
    for (const Value& value : graph.values) names_.insert(value.type.name);
  }

  void run() {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (auto [node, role] : llvm::zip_equal(nodes, roles_.nodes)) {
      stage_ = stages_[node.result];
      const auto is_packed = [&](int slot) { return slot != kNoSlot && phases_[slot] > 1; };
      if (is_packed(role.result) || llvm::any_of(role.inputs, is_packed)) {
        rewrite(std::move(node), role);
      } else {
        graph_.nodes.push_back(std::move(node));
      }
    }
  }

 private:
  void rewrite(Node node, const NodeRole& role) {
    const Node original = node;
    for (auto [id, slot] : llvm::zip_equal(node.inputs, role.inputs)) {
      if (slot != kNoSlot) id = read(slot);
    }
    if (role.role == Role::Sums) return sum(std::move(node), phases_[role.inputs[0]]);
    const int64_t phases = phases_[role.result];
    if (phases > 1) node.result = add_packed(role.result);
    if (role.role == Role::Follows) {
      follow(std::move(node), original, role);
    } else {
      band(std::move(node), original, {roles_.axis, phases_[role.inputs[0]], phases});
    }
    if (phases == 1) return;
    if (roles_.slots[role.result].is_read_plain) {
      repack(packed_[role.result], original.result, graph_.shape(original.result), {roles_.axis, phases, 1});
    } else {
      // Reports then name the tensor as the model does.
      std::swap(graph_.values[original.result].type.name, graph_.values[packed_[role.result]].type.name);
    }
  }

  ValueId read(int slot) {
    const ValueId plain = roles_.slots[slot].value;
    if (phases_[slot] == 1) return plain;
    if (packed_[slot] == kNoValue) {
      const ValueId packed = add_packed(slot);
      repack(plain, packed, graph_.shape(plain), {roles_.axis, 1, phases_[slot]});
    }
    return packed_[slot];
  }

  void repack(ValueId from, ValueId to, const Shape& shape, Phases phases) {
    add_copying_conv({graph_.name(to), kPackingOrigin, {}, {from}, to}, copying_conv(shape, phases.axis), phases);
  }

  void add_copying_conv(Node node, const ConvShapes& copy, Phases phases) {
    const Tensor ones{.floats = std::vector<float>(copy.groups * copy.axes[phases.axis - 2].kernel, 1)};
    add_conv(std::move(node), copy, ones, phases, 0);
  }

  void band(Node node, const Node& original, Phases phases) {
    const ConvShapes conv = banding_shapes(graph_, original);
    if (only_moves(original)) return add_copying_conv(std::move(node), conv, phases);
    if (node.inputs.size() > 2) {
      Tensor bias = *graph_.constant(node.inputs[2]);
      bias.shape[0] *= phases.out;
      for (int64_t i = conv.output[1]; i < bias.shape[0]; ++i) bias.floats.push_back(bias.floats[i - conv.output[1]]);
      node.inputs[2] = add_constant(node.inputs[2], std::move(bias));
    }
    add_conv(std::move(node), conv, *graph_.constant(original.inputs[1]), phases, count_conv_macs(graph_, original));
  }

  void add_conv(Node node, const ConvShapes& conv, const Tensor& weights, Phases phases, int64_t macs) {
    const BandedConv banded = band_conv(conv, phases).value();
    node.operation = conv_along(banded.shapes.axes, macs);
    node.inputs.resize(std::max<size_t>(node.inputs.size(), 2));
    node.inputs[1] = add_constant(node.result, band_weights(conv, weights, banded));
    graph_.nodes.push_back(std::move(node));
  }

  /// Each phase gets a mean of its own, which is as large as the whole. A convolution then averages those.
  void sum(Node node, int64_t phases) {
    const int axis = roles_.axis;
    auto& axes = std::get<op::Window>(node.operation).axes;
    std::vector<op::WindowTap>& taps = std::ranges::find(axes, axis, &op::AxisWindows::axis)->windows.front();
    taps.resize(taps.size() / phases);
    for (op::WindowTap& tap : taps) tap.weight *= static_cast<float>(phases);

    const ValueId result = node.result;
    ConvShapes mean = copying_conv(graph_.shape(result), axis);
    for (ConvAxis& along : mean.axes) along.transposed = false;
    ConvAxis& across = mean.axes[axis - 2];
    mean.input[axis] = across.in_size = across.kernel = across.stride = phases;
    node.result = add_value(result, with_packed_pixels(mean.input, axis, phases), "phases");
    graph_.nodes.push_back(node);
    const Tensor weights{.floats = std::vector<float>(mean.groups * phases, 1 / static_cast<float>(phases))};
    add_conv({node.name, kPackingOrigin, {}, {node.result}, result}, mean, weights, {axis, phases, 1}, 0);
  }

  void follow(Node node, const Node& original, const NodeRole& role) {
    const int64_t phases = phases_[role.result];
    const Shape shape = graph_.shape(original.result);
    for (auto [id, slot] : llvm::zip_equal(node.inputs, role.inputs)) {
      if (slot == kNoSlot) id = broadcast_operand(id, shape, phases, node);
    }
    if (auto* take = std::get_if<op::Take>(&node.operation); take != nullptr && take->axis == 1) {
      take->indices = in_each_phase(take->indices, graph_.shape(original.inputs[0])[1], phases);
    }
    const auto* concat = std::get_if<op::Concat>(&node.operation);
    if (concat == nullptr || concat->axis != 1) return graph_.nodes.push_back(std::move(node));

    // The Concat puts all phases of one input before those of the next, so a Take sorts them.
    op::Take sort{1};
    for (int64_t phase = 0; phase < phases; ++phase) {
      int64_t first = 0;
      for (const ValueId id : original.inputs) {
        const int64_t channels = graph_.shape(id)[1];
        for (int64_t i = 0; i < channels; ++i) sort.indices.push_back(first + phase * channels + i);
        first += phases * channels;
      }
    }
    const ValueId result = node.result;
    node.result = add_value(original.result, graph_.shape(result), "joined");
    graph_.nodes.push_back(node);
    graph_.nodes.push_back({node.name, node.origin, std::move(sort), {node.result}, result});
  }

  /// An operand that has a value for each channel needs one for each phase too.
  ValueId broadcast_operand(ValueId id, const Shape& whole, int64_t phases, const Node& reader) {
    Shape shape = graph_.shape(id);
    const int64_t channels = broadcast_size(shape, 1, whole.size());
    if (channels == 1 && broadcast_size(shape, roles_.axis, whole.size()) == 1) return id;
    if (const Tensor* constant = graph_.constant(id)) {
      return add_constant(id, pack_constant(*constant, whole, roles_.axis, phases));
    }
    op::Take tile{static_cast<int>(1 + shape.size() - whole.size())};
    for (int64_t i = 0; i < phases * channels; ++i) tile.indices.push_back(i % channels);
    shape[tile.axis] *= phases;
    const ValueId tiled = add_value(id, std::move(shape), "tiled");
    graph_.nodes.push_back({reader.name, kPackingOrigin, std::move(tile), {id}, tiled});
    return tiled;
  }

  ValueId add_packed(int slot) {
    const ValueId plain = roles_.slots[slot].value;
    return packed_[slot] =
               add_value(plain, with_packed_pixels(graph_.shape(plain), roles_.axis, phases_[slot]), "packed");
  }

  ValueId add_constant(ValueId like, Tensor tensor) {
    const ValueId id = add_value(like, tensor.shape, "banded");
    graph_.values[id].type.element = tensor.element;
    graph_.values[id].constant = std::make_shared<const Tensor>(std::move(tensor));
    stages_[id] = 0;
    return id;
  }

  ValueId add_value(ValueId like, Shape shape, const std::string& suffix) {
    Value value = graph_.values[like];
    value.type.shape = std::move(shape);
    const std::string stem = value.type.name += "_" + suffix;
    for (size_t number = graph_.values.size(); !names_.insert(value.type.name).second; ++number) {
      value.type.name = stem + std::to_string(number);
    }
    graph_.values.push_back(std::move(value));
    stages_.push_back(stage_);
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  Graph& graph_;
  Stages& stages_;
  const Roles& roles_;
  std::span<const int64_t> phases_;
  std::vector<ValueId> packed_;  ///< for each slot of several phases
  llvm::StringSet<> names_;
  int stage_ = 0;
};

}  // namespace

void rewrite_packed(Graph& graph, Stages& stages, const Roles& roles, std::span<const int64_t> phases) {
  PixelRewriter(graph, stages, roles, phases).run();
}

}  // namespace systola
