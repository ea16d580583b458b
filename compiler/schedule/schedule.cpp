#include "compiler/schedule/schedule.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "compiler/schedule/cost/scoreboard_model.h"
#include "compiler/schedule/interleave.h"
#include "compiler/schedule/memory/constant_store.h"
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
        assembler_(target),
        constants_(target, plan, preloads_constants(strategy)),
        history_(target.local_depth) {
    for (const MachineBuffer& buffer : network.buffers) {
      if (buffer.kind == BufferKind::Constant) constants_.store(buffer.values, ConstantKind::Divisible);
    }
  }

  void write_layer(int index, Tiling tiling) {
    const MachineLayer& layer = network_.layers[index];
    const LayerRoom& room = placement_.rooms[index];
    const std::vector<Home>& homes = placement_.homes;
    assembler_.begin_layer(index);

    const std::vector<BlockGroup> groups = group_blocks(layer, tiling.blocks);
    constants_.end_chunks();
    const LayerConstants constants =
        store_constants(layer, groups, target_.array_size,
                        [&](auto vectors, ConstantKind kind) { return constants_.store(vectors, kind); });

    const std::vector<PixelTile> tiles =
        PixelTiler(layer, homes, largest_slot(room.free), tiling.ports).all(tiling.pixels);
    SlotSizes sizes;
    for (const PixelTile& tile : tiles) sizes.cover(tile);
    if (stages_results(layer, homes)) sizes.result = tiling.pixels;
    const StagingSlots slots = carve_slots(room.free, sizes, target_.local_bank_depth());

    InputStager inputs(layer.outline, homes, {slots.array, sizes.array, history_},
                       {slots.vector, sizes.vector, history_}, assembler_);
    const Workspace workspace{target_, layer,     constants, constants_.weights(), constants_.parameters(),
                              inputs,  assembler_};
    ContractionWriter contraction(workspace);
    ActionWriter actions(workspace, homes, {slots.result, sizes.result, history_}, held_parameters_);
    const int64_t accumulators = piece_accumulators(layer, tiling.pixels, tiling.blocks);
    for (const PixelTile& tile : tiles) {
      inputs.begin_tile(tile);
      for (const BlockGroup& group : groups) {
        const Piece piece{tile, group, layer.planes, take_accumulators(accumulators)};
        contraction.write(piece);
        actions.write(piece);
      }
    }
    note_local_buffers(room);
  }

  Listing finish_listing() { return assembler_.finish(); }
  Bytes finish_constants() { return constants_.finish(); }

 private:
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
      history_.note_use({home.base, home.base + network_.buffers[id].vectors()}, assembler_.position());
    }
  }

  const MachineNetwork& network_;
  const Target& target_;
  const Placement& placement_;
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

}  // namespace

Schedule schedule_in_order(const MachineNetwork& network, const Target& target, Strategy strategy) {
  Schedule result{plan(network, target, strategy)};
  LayerScheduler scheduler(network, target, strategy, result);
  for (int index = 0; index < std::ssize(network.layers); ++index) scheduler.write_layer(index, result.tilings[index]);
  result.constants = scheduler.finish_constants();
  result.listing = scheduler.finish_listing();
  return result;
}

Schedule schedule(const MachineNetwork& network, const Target& target, Strategy strategy) {
  Schedule result = schedule_in_order(network, target, strategy);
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
    text += fmt::format("buffer {}: {} {}..{}\n", buffer.name, name_of(home.memory), home.base,
                        home.base + buffer.vectors());
  }
  for (const auto& [layer, tiling] : llvm::zip_equal(network.layers, schedule.tilings)) {
    const LayerOutline& outline = layer.outline;
    text += fmt::format("layer {}: {} of {} pixels, {} of {} blocks\n", outline.name, tiling.pixels, outline.pixels,
                        tiling.blocks, outline.blocks);
  }
  return text;
}

}  // namespace systola
