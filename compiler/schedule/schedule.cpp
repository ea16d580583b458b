#include "compiler/schedule/schedule.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <optional>

#include "compiler/schedule/cost/scoreboard_model.h"
#include "compiler/schedule/interleave.h"
#include "compiler/schedule/memory/constant_store.h"
#include "compiler/schedule/stripes.h"
#include "compiler/schedule/writers/action_writer.h"
#include "compiler/schedule/writers/contraction_writer.h"
#include "support/error.h"

namespace systola {
namespace {

/// Writes the layers one after another, as if nothing overlapped. Successive pieces get different accumulator banks and
/// staging slots, which is what leaves `interleave` free to overlap them.
class LayerScheduler {
 public:
  LayerScheduler(const MachineNetwork& network, const Target& target, Strategy strategy, const Plan& plan)
      : network_(network),
        target_(target),
        placement_(plan.placement),
        tilings_(plan.tilings),
        assembler_(target),
        constants_(target, plan, preloads_constants(strategy)),
        history_(target.local_depth) {
    for (const MachineBuffer& buffer : network.buffers) {
      if (buffer.kind == BufferKind::Constant) constants_.store(buffer.values, ConstantKind::Divisible);
    }
  }

  /// Each tile of the last layer has the earlier ones compute just what it reads.
  void write_chain(const Chain& chain) {
    std::deque<Turns> layers;
    for (int index = chain.first; index <= chain.last(); ++index) {
      Turns& turns = layers.emplace_back(*this, index);
      if (index > chain.first) turns.follow(layers.end()[-2], chain.links[index - chain.first - 1]);
    }
    for (Turns& turns : llvm::reverse(layers)) turns.write_until(std::numeric_limits<int>::max());
    for (int index = chain.first; index <= chain.last(); ++index) note_local_buffers(placement_.rooms[index]);
  }

  Listing finish_listing() { return assembler_.finish(); }
  Bytes finish_constants() { return constants_.finish(); }

 private:
  /// One layer's tiles, and how many of them have been written.
  class Turns {
   public:
    Turns(LayerScheduler& scheduler, int index)
        : scheduler_(scheduler),
          index_(index),
          layer_(scheduler.network_.layers[index]),
          tiling_(scheduler.tilings_[index]),
          homes_(scheduler.placement_.homes),
          free_(scheduler.placement_.rooms[index].free),
          groups_(group_blocks(layer_, tiling_.blocks)),
          constants_(scheduler.store_layer_constants(layer_, groups_)),
          tiles_(PixelTiler(layer_, homes_, largest_slot(free_), tiling_.ports).all(tiling_.pixels)),
          sizes_(slot_sizes()),
          slots_(carve_slots(free_, sizes_, scheduler.target_.local_bank_depth())),
          inputs_(layer_.outline, homes_, {slots_.array, sizes_.array, scheduler.history_},
                  {slots_.vector, sizes_.vector, scheduler.history_}, scheduler.assembler_),
          workspace_{scheduler.target_,
                     layer_,
                     constants_,
                     scheduler.constants_.weights(),
                     scheduler.constants_.parameters(),
                     inputs_,
                     scheduler.assembler_},
          actions_(workspace_, homes_, {slots_.result, sizes_.result, scheduler.history_}, scheduler.held_parameters_) {
    }

    void follow(Turns& producer, const Chain::Link& link) {
      producer_ = &producer;
      reach_.emplace(layer_.outline, link.buffer);
      lead_ = link.leads ? producer.tiling_.pixels : 0;
    }

    /// Writes the tiles that begin before a pixel.
    void write_until(int end) {
      // It remembers the array's weights, which another layer's turn replaces.
      std::optional<ContractionWriter> contraction;
      const int64_t accumulators = piece_accumulators(layer_, tiling_.pixels, tiling_.blocks);
      for (; next_ < tiles_.size() && tiles_[next_].first < end; ++next_) {
        const PixelTile& tile = tiles_[next_];
        if (producer_ != nullptr) producer_->write_until(reach_->end_for(tile.first + tile.count) + lead_);
        if (producer_ != nullptr || !contraction) contraction.emplace(workspace_);
        scheduler_.assembler_.begin_layer(index_);
        inputs_.begin_tile(tile);
        for (const BlockGroup& group : groups_) {
          const Piece piece{tile, group, layer_.planes, scheduler_.take_accumulators(accumulators)};
          contraction->write(piece);
          actions_.write(piece);
        }
      }
    }

   private:
    SlotSizes slot_sizes() const {
      SlotSizes sizes;
      for (const PixelTile& tile : tiles_) sizes.cover(tile);
      if (stages_results(layer_, homes_)) sizes.result = tiling_.pixels;
      return sizes;
    }

    LayerScheduler& scheduler_;
    int index_;
    const MachineLayer& layer_;
    const Tiling& tiling_;
    const std::vector<Home>& homes_;
    const std::vector<Extent>& free_;
    std::vector<BlockGroup> groups_;
    LayerConstants constants_;
    std::vector<PixelTile> tiles_;
    SlotSizes sizes_;
    StagingSlots slots_;
    InputStager inputs_;
    Workspace workspace_;
    ActionWriter actions_;
    Turns* producer_ = nullptr;
    std::optional<LinkReach> reach_;
    int lead_ = 0;
    size_t next_ = 0;
  };

  LayerConstants store_layer_constants(const MachineLayer& layer, const std::vector<BlockGroup>& groups) {
    constants_.end_chunks();
    return store_constants(layer, groups, target_.array_size,
                           [&](auto vectors, ConstantKind kind) { return constants_.store(vectors, kind); });
  }

  /// Each piece starts a new bank, so that the array never shares one with the vector unit.
  int64_t take_accumulators(int64_t count) {
    const int64_t bank = target_.accumulator_bank_depth();
    int64_t base = target_.accumulator_depth > bank ? round_up(next_accumulator_, bank) : next_accumulator_;
    if (base + count > target_.accumulator_depth) base = 0;
    next_accumulator_ = base + count;
    return base;
  }

  void note_local_buffers(const LayerRoom& room) {
    for (const BufferId id : room.buffers) {
      const Home& home = placement_.homes[id];
      if (!home.is_local()) continue;
      history_.note_use({home.base, home.base + home.vectors(network_.buffers[id])}, assembler_.position());
    }
  }

  const MachineNetwork& network_;
  const Target& target_;
  const Placement& placement_;
  const std::vector<Tiling>& tilings_;
  Assembler assembler_;
  ConstantStore constants_;
  HeldParameters held_parameters_;
  LocalHistory history_;
  int64_t next_accumulator_ = 0;
};

const char* name_of(Memory memory) {
  if (memory == Memory::Local) return "local";
  return memory == Memory::Dram0 ? "dram0" : "dram1";
}

Schedule write_layers(const MachineNetwork& network, const Target& target, Strategy strategy, bool may_chain) {
  Schedule result{plan(network, target, strategy, may_chain)};
  LayerScheduler scheduler(network, target, strategy, result);
  for (const Chain& chain : with_single_layers(result.chains, network.layers.size())) scheduler.write_chain(chain);
  result.constants = scheduler.finish_constants();
  result.listing = scheduler.finish_listing();
  return result;
}

}  // namespace

Schedule schedule_in_order(const MachineNetwork& network, const Target& target, Strategy strategy) {
  return write_layers(network, target, strategy, false);
}

Schedule schedule(const MachineNetwork& network, const Target& target, Strategy strategy) {
  Schedule result = write_layers(network, target, strategy, true);
  if (target.has(Capability::OverlappedUnits)) result.listing = interleave(result.listing, target);
  return result;
}

std::string print_schedule(const Schedule& schedule, const MachineNetwork& network) {
  std::string text =
      fmt::format("constants: local 0..{}{}\n", schedule.rings.weights, schedule.shares_constants ? ", shared" : "");
  if (schedule.rings.parameters > 0) {
    text += fmt::format("parameters: local {}..{}\n", schedule.rings.weights, schedule.rings.vectors());
  }
  for (const auto& [buffer, home] : llvm::zip_equal(network.buffers, schedule.placement.homes)) {
    text += fmt::format("buffer {}: {} {}..{}{}\n", buffer.name, name_of(home.memory), home.base,
                        home.base + home.vectors(buffer),
                        home.ring_pixels > 0 ? fmt::format(", in rings of {} pixels", home.ring_pixels) : "");
  }
  for (const auto& [layer, tiling] : llvm::zip_equal(network.layers, schedule.tilings)) {
    const LayerOutline& outline = layer.outline;
    text += fmt::format("layer {}: {} of {} pixels, {} of {} blocks\n", outline.name, tiling.pixels, outline.pixels,
                        tiling.blocks, outline.blocks);
  }
  return text;
}

}  // namespace systola
