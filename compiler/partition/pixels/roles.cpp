#include "compiler/partition/pixels/roles.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "compiler/partition/pixels/band.h"
#include "compiler/simplify/transformers/prescale.h"

namespace systola {
namespace {

/// As a nearest Resize by a whole number does.
bool repeats_positions(const op::Take& take, int64_t size) {
  const int64_t repeats = std::ssize(take.indices) / size;
  if (repeats < 2 || repeats * size != std::ssize(take.indices)) return false;
  return llvm::all_of(llvm::enumerate(take.indices), [&](const auto& entry) {
    return entry.value() == static_cast<int64_t>(entry.index()) / repeats;
  });
}

bool sums_whole_axis(const op::Window& window, int axis, int64_t size) {
  const auto along = std::ranges::find(window.axes, axis, &op::AxisWindows::axis);
  if (window.reduction != op::Reduction::Sum || along == window.axes.end() || along->windows.size() != 1) return false;
  const std::vector<op::WindowTap>& taps = along->windows.front();
  if (std::ssize(taps) != size || std::ranges::count(window.axes, 1, &op::AxisWindows::axis) > 0) return false;
  return llvm::all_of(llvm::enumerate(taps), [&](const auto& entry) {
    return entry.value() == op::WindowTap{static_cast<int64_t>(entry.index()), taps.front().weight};
  });
}

std::vector<ChannelRange> take_ranges(const std::vector<ChannelRange>& ranges, const op::Take& take) {
  std::vector<ChannelRange> taken;
  for (int64_t channel = 0; channel < std::ssize(take.indices); ++channel) {
    const int64_t index = take.indices[channel];
    const auto from = llvm::partition_point(ranges, [&](const ChannelRange& r) { return r.first + r.count <= index; });
    if (from == ranges.end() || index < from->first) continue;
    const ChannelRange next{channel, 1, from->holder, from->holder_first + index - from->first, from->holder_channels};
    ChannelRange* last = taken.empty() ? nullptr : &taken.back();
    if (last != nullptr && last->holder == next.holder && last->first + last->count == channel &&
        last->holder_first + last->count == next.holder_first) {
      ++last->count;
    } else {
      taken.push_back(next);
    }
  }
  return taken;
}

class RoleFinder {
 public:
  RoleFinder(const Graph& graph, const Stages& stages, int axis)
      : graph_(graph), stages_(stages), norms_(mark_norms(graph)), roles_{axis} {}

  Roles run() {
    for (const Node& node : graph_.nodes) add(node);
    for (const ValueId id : graph_.outputs) note_plain_read(id);
    mark_ports();
    return std::move(roles_);
  }

 private:
  void mark_ports() {
    const auto passes_on = [&](const Node& node) { return only_moves(node) || maps_each_element(graph_, node); };
    Marks enters(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      enters[node.result] = passes_on(node) && llvm::any_of(node.inputs, [&](ValueId id) {
                              return !is_constant(id) && (enters[id] || stages_[id] != stages_[node.result]);
                            });
    }
    Marks leaves(graph_.values.size());
    for (const ValueId id : graph_.outputs) leaves[id] = true;
    for (const Node& node : llvm::reverse(graph_.nodes)) {
      for (const ValueId id : node.inputs) {
        if (stages_[id] != stages_[node.result] || (passes_on(node) && leaves[node.result])) leaves[id] = true;
      }
    }
    for (Slot& slot : roles_.slots) {
      slot.is_port = slot.is_made ? leaves[slot.value] : enters[slot.value] || stages_[slot.value] != slot.stage;
    }
  }

  void add(const Node& node) {
    const int stage = stages_[node.result];
    NodeRole& role = roles_.nodes.emplace_back(NodeRole{role_of(node)});
    for (const auto& [index, id] : llvm::enumerate(node.inputs)) {
      const bool is_packed = role.role == Role::Follows ? is_tied(node, id) : role.role != Role::Plain && index == 0;
      role.inputs.push_back(is_packed ? slot_of(id, stage) : kNoSlot);
      if (!is_packed || stages_[id] != stage) note_plain_read(id);
    }
    if (role.role == Role::Plain || role.role == Role::Sums) return;
    role.result = slot_of(node.result, stage);
    roles_.slots[role.result].is_made = true;
    if (only_moves(node)) roles_.slots[role.result].ranges = moved_ranges(node, role);
  }

  Role role_of(const Node& node) const {
    const int stage = stages_[node.result];
    if (!is_array_stage(stage) || std::ssize(graph_.shape(node.result)) <= roles_.axis) return Role::Plain;
    if (norms_[node.result]) return Role::Plain;
    if (std::holds_alternative<op::Conv>(node.operation)) {
      const bool has_weights = llvm::all_of(llvm::drop_begin(node.inputs), [&](ValueId id) { return is_constant(id); });
      return has_weights ? Role::Bands : Role::Plain;
    }
    // Only what comes from a convolution is sure to have its channels on axis 1.
    const auto is_made = [&](ValueId id) { return stages_[id] == stage && made_slot(id) != kNoSlot; };
    if (llvm::none_of(node.inputs, [&](ValueId id) { return is_tied(node, id) && is_made(id); })) return Role::Plain;
    if (const auto* take = std::get_if<op::Take>(&node.operation); take != nullptr && take->axis == roles_.axis) {
      return repeats_positions(*take, graph_.shape(node.inputs[0])[roles_.axis]) ? Role::Bands : Role::Plain;
    }
    const auto* window = std::get_if<op::Window>(&node.operation);
    if (window != nullptr && sums_whole_axis(*window, roles_.axis, graph_.shape(node.inputs[0])[roles_.axis])) {
      return Role::Sums;
    }
    return follows(node) ? Role::Follows : Role::Plain;
  }

  bool is_constant(ValueId id) const { return graph_.constant(id) != nullptr; }

  bool is_tied(const Node& node, ValueId id) const {
    const bool may_broadcast = std::holds_alternative<op::Binary>(node.operation);
    return !is_constant(id) && (!may_broadcast || graph_.shape(id) == graph_.shape(node.result));
  }

  bool follows(const Node& node) const {
    const Operation& operation = node.operation;
    if (const auto* window = std::get_if<op::Window>(&operation)) {
      return llvm::none_of(window->axes,
                           [&](const auto& along) { return along.axis == 1 || along.axis == roles_.axis; });
    }
    if (const auto* concat = std::get_if<op::Concat>(&operation)) {
      return concat->axis != roles_.axis && llvm::none_of(node.inputs, [&](ValueId id) { return is_constant(id); });
    }
    if (std::holds_alternative<op::Binary>(operation)) {
      return llvm::all_of(node.inputs, [&](ValueId id) {
        return is_constant(id) || is_tied(node, id) ||
               broadcast_size(graph_.shape(id), roles_.axis, graph_.shape(node.result).size()) == 1;
      });
    }
    return std::holds_alternative<op::Unary>(operation) || std::holds_alternative<op::Cast>(operation) ||
           std::holds_alternative<op::Take>(operation);
  }

  std::vector<ChannelRange> moved_ranges(const Node& node, const NodeRole& role) const {
    const std::vector<ChannelRange>& first = roles_.slots[role.inputs[0]].ranges;
    if (const auto* take = std::get_if<op::Take>(&node.operation)) {
      return take->axis == 1 ? take_ranges(first, *take) : first;
    }
    if (std::get<op::Concat>(node.operation).axis != 1) return first;
    std::vector<ChannelRange> ranges;
    int64_t offset = 0;
    for (const int input : role.inputs) {
      for (const ChannelRange& range : roles_.slots[input].ranges) ranges.emplace_back(range).first += offset;
      offset += graph_.shape(roles_.slots[input].value)[1];
    }
    return ranges;
  }

  int slot_of(ValueId id, int stage) {
    const auto [entry, is_new] = numbers_.try_emplace({id, stage}, roles_.slots.size());
    if (is_new) {
      const int64_t channels = graph_.shape(id)[1];
      roles_.slots.push_back({.value = id, .stage = stage, .ranges = {{0, channels, entry->second, 0, channels}}});
    }
    return entry->second;
  }

  int made_slot(ValueId id) const {
    const auto entry = numbers_.find({id, stages_[id]});
    return entry != numbers_.end() && roles_.slots[entry->second].is_made ? entry->second : kNoSlot;
  }

  void note_plain_read(ValueId id) {
    if (const int slot = made_slot(id); slot != kNoSlot) roles_.slots[slot].is_read_plain = true;
  }

  const Graph& graph_;
  const Stages& stages_;
  std::vector<bool> norms_;
  Roles roles_;
  llvm::DenseMap<std::pair<ValueId, int>, int> numbers_;  ///< by value and stage
};

}  // namespace

Roles find_roles(const Graph& graph, const Stages& stages, int axis) { return RoleFinder(graph, stages, axis).run(); }

ConvShapes banding_shapes(const Graph& graph, const Node& node) {
  const auto* take = std::get_if<op::Take>(&node.operation);
  if (take == nullptr) return conv_shapes(graph, node);
  const Shape& input = graph.shape(node.inputs[0]);
  return copying_conv(input, take->axis, std::ssize(take->indices) / input[take->axis]);
}

int64_t broadcast_size(const Shape& operand, int axis, size_t rank) {
  const size_t from_end = rank - axis;
  return from_end > operand.size() ? 1 : operand[operand.size() - from_end];
}

}  // namespace systola
