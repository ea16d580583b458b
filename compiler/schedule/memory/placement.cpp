#include "compiler/schedule/memory/placement.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <limits>

#include "arch/extended.h"
#include "compiler/schedule/cost/scoreboard_model.h"
#include "runtime/loader/driver_program.h"
#include "support/error.h"

namespace systola {
namespace {

/// The drivers' probe takes the last vector of local memory and the last two of DRAM0.
constexpr int kProbeLocalVectors = 1;

/// Inputs of products, inputs of actions and results are staged apart, and each needs at least one vector.
constexpr int64_t kStagingPools = 3;

std::vector<BufferId> buffers_of(const MachineLayer& layer) {
  llvm::SetVector<BufferId> buffers;
  for (const Tap& tap : layer.outline.taps) buffers.insert(tap.source);
  for (const Action& action : layer.actions) {
    if (const auto* store = std::get_if<action::Store>(&action)) buffers.insert(store->buffer);
  }
  return buffers.takeVector();
}

/// A bank of its own lets the weight loader read while the array does.
int64_t smallest_ring(const Target& target) {
  const int bank = target.local_bank_depth();
  if (target.local_depth > 2 * bank) return bank;
  return std::max(target.local_depth / 3, target.has(Capability::Drain) ? kTableParameterRows : 1);
}

class Placer {
 public:
  Placer(const MachineNetwork& network, const Target& target, double staging_share, const std::vector<Chain>& chains)
      : network_(network),
        target_(target),
        staging_share_(staging_share),
        chains_(chains),
        steps_(std::max(1, static_cast<int>(network.layers.size()))),
        lifetimes_(network.buffers.size(), Lifetime{steps_, -1}),
        users_(network.buffers.size()),
        local_(steps_),
        staged_vectors_(steps_),
        is_roomy_(steps_) {
    placement_.homes.resize(network.buffers.size());
    placement_.rooms.resize(steps_);
    find_lifetimes();
    for (const Chain& chain : chains) place_chain(chain);
  }

  Placement place(Strategy strategy, const ConstantCensus& constants, int64_t least_rings) {
    const bool preloaded = preloads_constants(strategy);
    place_constants(preloaded ? Memory::Local : Memory::Dram1, constants.buffer_addresses());
    const int64_t top = target_.local_depth - kProbeLocalVectors;
    // The .tdata is never empty.
    int64_t bottom =
        preloaded ? std::max<int64_t>(constants.stored_vectors(), 1) : std::max(least_rings, smallest_ring(target_));
    if (top - bottom < kStagingPools) refuse_local(preloaded, bottom);
    if (preloaded) bottom = std::min(round_up<int64_t>(bottom, target_.local_bank_depth()), (bottom * 7 + top) / 8);
    area_ = {0, top - bottom};
    if (keeps_activations(strategy)) keep_local();
    if (!preloaded) bottom += spare_banks();
    area_.end = top - bottom;
    place_in_dram0();
    move_up(bottom);
    for (const Chain& chain : chains_) divide_staging(chain);
    for (auto [home, buffer] : llvm::zip_equal(placement_.homes, network_.buffers)) home.blocks = buffer.blocks;
    return std::move(placement_);
  }

 private:
  void find_lifetimes() {
    const auto use = [&](BufferId id, int step) {
      lifetimes_[id] = {std::min(lifetimes_[id].first, step), std::max(lifetimes_[id].last, step)};
    };
    for (size_t step = 0; step < network_.layers.size(); ++step) {
      placement_.rooms[step].buffers = buffers_of(network_.layers[step]);
      for (const BufferId id : placement_.rooms[step].buffers) {
        use(id, static_cast<int>(step));
        users_[id].push_back(static_cast<int>(step));
        staged_vectors_[step] += network_.buffers[id].vectors();
      }
    }
    for (const BoundPort& port : network_.inputs) use(port.buffer, 0);
    for (const BoundPort& port : network_.outputs) use(port.buffer, steps_ - 1);
  }

  /// No two chains run at once, so the rings of each start at the bottom.
  void place_chain(const Chain& chain) {
    for (int step = chain.first; step <= chain.last(); ++step) {
      for (const BufferId id : placement_.rooms[step].buffers) {
        lifetimes_[id] = {std::min(lifetimes_[id].first, chain.first), std::max(lifetimes_[id].last, chain.last())};
      }
    }
    int64_t base = 0;
    for (const Chain::Link& link : chain.links) {
      const int64_t vectors = ring_vectors(link, network_);
      move_home(link.buffer, {.memory = Memory::Local,
                              .base = base,
                              .block_step = vectors / network_.buffers[link.buffer].blocks,
                              .ring_pixels = link.ring_pixels});
      base += vectors;
    }
    local_.take({0, base}, {chain.first, chain.last()});
  }

  void divide_staging(const Chain& chain) {
    std::vector<int> staging;
    for (int step = chain.first; step <= chain.last(); ++step) {
      if (staged_vectors_[step] > 0) staging.push_back(step);
    }
    if (staging.size() < 2) return;
    const Extent gap = std::ranges::max(placement_.rooms[chain.first].free, {}, &Extent::size);
    const int64_t share = gap.size() / std::ssize(staging);
    SYSTOLA_CHECK(share >= kStagingPools, "a chain has {} vectors to stage {} layers", gap.size(), staging.size());
    for (int64_t i = 0; i < std::ssize(staging); ++i) {
      placement_.rooms[staging[i]].free = {{gap.begin + i * share, gap.begin + (i + 1) * share}};
    }
  }

  [[noreturn]] void refuse_local(bool preloaded, int64_t constants) const {
    const int64_t needed = constants + kStagingPools + kProbeLocalVectors;
    if (!preloaded) refuse("local_depth is {}, too small to run anything; raise it to 8 or more", target_.local_depth);
    refuse(
        "the constants take {} vectors and do not fit local memory, whose local_depth is {}. Raise it to well above "
        "{}, "
        "or compile with --strategy local-vars, which streams them from DRAM1",
        constants, target_.local_depth, needed);
  }

  void place_constants(Memory memory, const std::vector<int64_t>& addresses) {
    for (size_t id = 0; id < network_.buffers.size(); ++id) {
      const Buffer& buffer = network_.buffers[id];
      if (buffer.kind != BufferKind::Constant) continue;
      move_home(static_cast<BufferId>(id), {memory, addresses[id], buffer.pixels});
    }
  }

  /// The buffers in use that still lack a home; the largest come first, which packs best.
  std::vector<BufferId> homeless() const {
    std::vector<BufferId> ids;
    for (size_t id = 0; id < network_.buffers.size(); ++id) {
      if (placement_.homes[id].memory == Memory::Dram0 && lifetimes_[id].last >= 0) {
        ids.push_back(static_cast<BufferId>(id));
      }
    }
    llvm::stable_sort(
        ids, [&](BufferId a, BufferId b) { return network_.buffers[a].vectors() > network_.buffers[b].vectors(); });
    return ids;
  }

  void move_home(BufferId id, const Home& home) {
    const int64_t change = network_.buffers[id].vectors() * (placement_.homes[id].is_local() - home.is_local());
    placement_.homes[id] = home;
    for (const int step : users_[id]) {
      staged_vectors_[step] += change;
      is_roomy_.reset(step);
    }
  }

  /// More staging than this would not help the layer.
  int64_t ample_staging(int step) const { return kStagingPools * staged_vectors_[step]; }

  bool is_crowded(int step) {
    const int64_t enough =
        std::max(kStagingPools, static_cast<int64_t>(staging_share_ * static_cast<double>(area_.size())));
    is_roomy_[step] = largest_size(local_.gaps({step, step}, area_)) >= std::min(enough, ample_staging(step));
    if (!is_roomy_[step]) last_crowded_ = step;
    return !is_roomy_[step];
  }

  /// Many buffers live through the same steps, so those found roomy are skipped, and the one that turned the last
  /// buffer away is asked first.
  bool leaves_staging(Lifetime lifetime) {
    if (last_crowded_ >= lifetime.first && last_crowded_ <= lifetime.last && is_crowded(last_crowded_)) return false;
    for (int step = lifetime.first; (step = is_roomy_.find_first_unset_in(step, lifetime.last + 1)) >= 0;) {
      if (is_crowded(step)) return false;
    }
    return true;
  }

  /// Buffers that fit only together, since then their layer stages nothing, would never get in one by one. So all that
  /// fit go in first, the smallest leave again where staging is short, and those then try once more.
  void keep_local() {
    std::vector<BufferId> kept = homeless();
    std::erase_if(kept, [&](BufferId id) { return !keep(id); });
    for (bool changed = true; changed;) {
      std::reverse(kept.begin(), kept.end());
      changed = std::erase_if(kept, [&](BufferId id) { return evict_if_crowding(id); }) > 0;
      std::reverse(kept.begin(), kept.end());
    }
    for (const BufferId id : homeless()) {
      if (keep(id)) evict_if_crowding(id);
    }
  }

  int64_t kept_size(BufferId id) const { return round_up<int64_t>(network_.buffers[id].vectors(), kHazardChunk); }

  bool keep(BufferId id) {
    const Buffer& buffer = network_.buffers[id];
    if (buffer.kind != BufferKind::Temporary) return false;
    const std::vector<Extent> gaps = local_.gaps(lifetimes_[id], area_);
    const auto gap = llvm::find_if(gaps, [&](Extent e) { return e.size() >= kept_size(id); });
    if (gap == gaps.end()) return false;
    local_.take({gap->begin, gap->begin + kept_size(id)}, lifetimes_[id]);
    is_roomy_.reset(lifetimes_[id].first, lifetimes_[id].last + 1);
    move_home(id, {Memory::Local, gap->begin, buffer.pixels});
    return true;
  }

  bool evict_if_crowding(BufferId id) {
    if (leaves_staging(lifetimes_[id])) return false;
    const Home& home = placement_.homes[id];
    local_.release({home.base, home.base + kept_size(id)}, lifetimes_[id]);
    move_home(id, {});
    return true;
  }

  /// Banks that activations never need join the ring, so that weights arrive layers ahead.
  int64_t spare_banks() const {
    int64_t peak = 0;
    for (int step = 0; step < steps_; ++step) peak = std::max(peak, local_.top(step) + ample_staging(step));
    const int64_t bank = target_.local_bank_depth();
    return std::max<int64_t>(0, area_.size() - peak) / bank * bank;
  }

  void place_in_dram0() {
    MemoryPlan plan(steps_);
    for (const BufferId id : homeless()) {
      const Buffer& buffer = network_.buffers[id];
      const std::vector<Extent> gaps = plan.gaps(lifetimes_[id], {0, std::numeric_limits<int64_t>::max()});
      const int64_t base = llvm::find_if(gaps, [&](Extent e) { return e.size() >= buffer.vectors(); })->begin;
      plan.take({base, base + buffer.vectors()}, lifetimes_[id]);
      placement_.homes[id] = buffer.kind == BufferKind::Temporary ? Home{Memory::Dram0, base, buffer.pixels}
                                                                  : Home{Memory::Dram0, base, 1, buffer.blocks};
      placement_.dram0_vectors = std::max(placement_.dram0_vectors, base + buffer.vectors());
    }
    if (const int64_t needed = placement_.dram0_vectors + kProbeVectors; needed > target_.dram0_depth) {
      refuse(
          "the model's activations need {} vectors of DRAM0, but dram0_depth is {}. Raise it, or use a smaller input",
          needed, target_.dram0_depth);
    }
    for (int step = 0; step < steps_; ++step) placement_.rooms[step].dram0_vectors = plan.taken_vectors(step);
  }

  /// Local addresses were planned from zero, before the size of what lies below them was known.
  void move_up(int64_t bottom) {
    placement_.constant_vectors = bottom;
    for (auto [home, buffer] : llvm::zip_equal(placement_.homes, network_.buffers)) {
      if (home.is_local() && buffer.kind != BufferKind::Constant) home.base += bottom;
    }
    for (int step = 0; step < steps_; ++step) {
      LayerRoom& room = placement_.rooms[step];
      room.local_vectors = local_.taken_vectors(step);
      for (const Extent gap : local_.gaps({step, step}, area_)) {
        room.free.push_back({gap.begin + bottom, gap.end + bottom});
      }
    }
  }

  const MachineNetwork& network_;
  const Target& target_;
  double staging_share_;
  const std::vector<Chain>& chains_;
  int steps_;
  std::vector<Lifetime> lifetimes_;
  std::vector<llvm::SmallVector<int, 2>> users_;  ///< for each buffer, the steps that read or write it
  MemoryPlan local_;
  std::vector<int64_t> staged_vectors_;  ///< for each step, of its buffers that are not in local memory
  llvm::BitVector is_roomy_;             ///< the steps that are known to have enough staging
  int last_crowded_ = -1;
  Extent area_;
  Placement placement_;
};

}  // namespace

bool preloads_constants(Strategy strategy) {
  return strategy == Strategy::LocalConsts || strategy == Strategy::LocalVarsAndConsts;
}

int64_t ring_vectors(const Chain::Link& link, const MachineNetwork& network) {
  return int64_t{network.buffers[link.buffer].blocks} * round_up(link.ring_pixels, kHazardChunk);
}

bool keeps_activations(Strategy strategy) {
  return strategy == Strategy::LocalVars || strategy == Strategy::LocalVarsAndConsts;
}

Placement place_buffers(const MachineNetwork& network, const Target& target, Strategy strategy,
                        const ConstantCensus& constants, int64_t least_rings, double staging_share,
                        const std::vector<Chain>& chains) {
  return Placer(network, target, staging_share, chains).place(strategy, constants, least_rings);
}

}  // namespace systola
