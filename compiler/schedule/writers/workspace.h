#pragma once

#include <vector>

#include "arch/target.h"
#include "compiler/ir/machine_network.h"
#include "compiler/schedule/listing.h"
#include "compiler/schedule/memory/constant_stream.h"
#include "compiler/schedule/memory/layer_constants.h"
#include "compiler/schedule/memory/staging.h"
#include "compiler/schedule/pixel_tile.h"

namespace systola {

/// Finds a layer's inputs in local memory, and loads those that are not there.
class InputStager {
 public:
  InputStager(const LayerOutline& outline, const std::vector<Home>& homes, SlotPool array_pool, SlotPool vector_pool,
              Assembler& assembler);

  void begin_tile(const PixelTile& tile);

  /// The vectors that a run of the present tile reads. They are good until the next call.
  Walk locate(Source source, const TileRun& run);

 private:
  void load(const StagedWindow& window, int block, int64_t address);

  const LayerOutline& outline_;
  const std::vector<Home>& homes_;
  SlotPool array_pool_;
  SlotPool vector_pool_;
  Assembler& assembler_;
  const PixelTile* tile_ = nullptr;
  std::vector<std::vector<SlotPool::Turn>> turns_;  ///< by window, then block
};

/// What the writers of a layer's instructions share.
struct Workspace {
  const Target& target;
  const MachineLayer& layer;
  const LayerConstants& constants;
  ConstantStream& weights;
  ConstantStream& parameters;  ///< it may be the same
  InputStager& inputs;
  Assembler& assembler;
};

/// Some pixels of some blocks, and the accumulators that hold them: each block's planes in turn, then one spare.
struct Piece {
  const PixelTile& tile;
  const BlockGroup& group;
  int planes = 1;
  int64_t base = 0;

  int64_t plane_address(int block, int plane) const {
    return base + (int64_t{block - group.first} * planes + plane) * tile.count;
  }
  int64_t spare_address() const { return plane_address(group.first + group.count, 0); }
};

/// The accumulators that a piece takes.
int64_t piece_accumulators(const MachineLayer& layer, int pixels, int blocks);

}  // namespace systola
