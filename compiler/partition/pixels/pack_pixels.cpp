#include "compiler/partition/pixels/pack_pixels.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

#include "compiler/partition/pixels/choices.h"
#include "compiler/partition/pixels/pixel_costs.h"
#include "compiler/partition/pixels/rewrite.h"

namespace systola {
namespace {

constexpr int64_t kMostPhases = 16;
/// A tensor of more blocks fills them well enough, and its banded weights would be large.
constexpr int64_t kMostPackedBlocks = 10;

struct Packing {
  Roles roles;
  std::vector<int64_t> phases;  ///< for each slot
  double saving = 0;
};

/// The slots that nodes tie together form a group, and each group is one choice.
class PhaseChooser {
 public:
  PhaseChooser(const Graph& graph, Roles roles, const Marks& from_host, const Target& target)
      : graph_(graph), roles_(std::move(roles)), from_host_(from_host), target_(target), groups_(roles_.slots.size()) {}

  Packing run() {
    find_groups();
    std::vector<std::vector<double>> costs(options_.size());
    for (size_t group = 0; group < costs.size(); ++group) costs[group].resize(options_[group].size());
    const auto charge = [&](int slot, auto cycles) {
      if (options_of(slot).size() == 1) return;
      for (auto [cost, phases] : llvm::zip_equal(costs[groups_[slot]], options_of(slot))) cost += cycles(phases);
    };
    for (int slot = 0; slot < std::ssize(roles_.slots); ++slot) {
      const Slot& own = roles_.slots[slot];
      charge(slot, [&](int64_t phases) {
        return repacking_cycles(graph_.shape(own.value), own, roles_.axis, phases, target_);
      });
    }
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const NodeRole& role = roles_.nodes[index];
      if (role.role == Role::Sums) {
        const Shape& shape = graph_.shape(graph_.nodes[index].inputs[0]);
        charge(role.inputs[0], [&](int64_t phases) { return summing_cycles(shape, roles_.axis, phases, target_); });
      }
      if (role.role != Role::Follows) continue;
      charge(role.result, [&](int64_t phases) {
        return following_cycles(graph_, graph_.nodes[index], role, roles_, phases, target_);
      });
    }

    Choices choices;
    for (std::vector<double>& own : costs) choices.add_choice(std::move(own));
    for (const auto& [node, role] : llvm::zip_equal(graph_.nodes, roles_.nodes)) {
      if (role.role == Role::Bands) add_band(node, role, choices);
    }
    const Choices::Solution solution = choices.solve();
    std::vector<int64_t> phases(roles_.slots.size());
    for (int slot = 0; slot < std::ssize(phases); ++slot)
      phases[slot] = options_of(slot)[solution.options[groups_[slot]]];
    return {std::move(roles_), std::move(phases), solution.saving};
  }

 private:
  const std::vector<int64_t>& options_of(int slot) const { return options_[groups_[slot]]; }

  void find_groups() {
    for (const NodeRole& role : roles_.nodes) {
      for (const int input : role.inputs) {
        if (role.role == Role::Follows && input != kNoSlot) groups_.join(input, role.result);
      }
    }
    groups_.compress();
    std::vector<int64_t> all;
    for (int64_t phases = 1; phases <= kMostPhases; ++phases) all.push_back(phases);
    options_.assign(groups_.getNumClasses(), all);
    for (const auto& [number, slot] : llvm::enumerate(roles_.slots)) {
      const Shape& shape = graph_.shape(slot.value);
      const int64_t most = from_host_[slot.value] ? 1 : kMostPackedBlocks * target_.array_size / shape[1];
      std::erase_if(options_[groups_[number]],
                    [&](int64_t phases) { return phases > 1 && (phases > most || shape[roles_.axis] % phases != 0); });
    }
  }

  void add_band(const Node& node, const NodeRole& role, Choices& choices) const {
    const int input = role.inputs[0];
    if (options_of(input).size() == 1 && options_of(role.result).size() == 1) return;
    const ConvShapes conv = banding_shapes(graph_, node);
    const ConvEnds ends{roles_.slots[input], roles_.slots[role.result], from_host_[node.inputs[0]]};
    std::vector<double> costs;
    for (const int64_t in : options_of(input)) {
      for (const int64_t out : options_of(role.result)) {
        const bool stays_a_view = only_moves(node) && in == 1 && out == 1;
        costs.push_back(stays_a_view ? 0 : conv_cycles(conv, ends, {roles_.axis, in, out}, target_));
      }
    }
    choices.add_pair(static_cast<int>(groups_[input]), static_cast<int>(groups_[role.result]), std::move(costs));
  }

  const Graph& graph_;
  Roles roles_;
  const Marks& from_host_;
  const Target& target_;
  llvm::IntEqClasses groups_;
  std::vector<std::vector<int64_t>> options_;  ///< for each group, the numbers of phases that it may have, from 1 up
};

}  // namespace

bool pack_pixels(Graph& graph, Stages& stages, const Marks& from_host, const Target& target) {
  int64_t rank = 0;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<op::Conv>(node.operation)) rank = std::max(rank, std::ssize(graph.shape(node.result)));
  }
  // Changing from one axis to another would take two copies, so one axis serves the whole graph.
  Packing best;
  for (int axis = 2; axis < rank; ++axis) {
    Packing packing = PhaseChooser(graph, find_roles(graph, stages, axis), from_host, target).run();
    if (packing.saving > best.saving) best = std::move(packing);
  }
  if (llvm::all_of(best.phases, [](int64_t phases) { return phases == 1; })) return false;
  rewrite_packed(graph, stages, best.roles, best.phases);
  return true;
}

}  // namespace systola
