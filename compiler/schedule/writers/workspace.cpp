#include "compiler/schedule/writers/workspace.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace systola {

InputStager::InputStager(const LayerOutline& outline, const std::vector<Home>& homes, SlotPool array_pool,
                         SlotPool vector_pool, Assembler& assembler)
    : outline_(outline),
      homes_(homes),
      array_pool_(std::move(array_pool)),
      vector_pool_(std::move(vector_pool)),
      assembler_(assembler) {}

void InputStager::begin_tile(const PixelTile& tile) {
  tile_ = &tile;
  turns_.clear();
  for (const StagedWindow& window : tile.windows) turns_.emplace_back(window.blocks, SlotPool::kNever);
}

Walk InputStager::locate(Source source, const TileRun& run) {
  if (run.window == kNoWindow) {
    return {homes_[outline_.taps[source.tap].source].address(source.block, run.in), run.in_step};
  }
  const StagedWindow& window = tile_->windows[run.window];
  SlotPool& pool = window.reader == Reader::Array ? array_pool_ : vector_pool_;
  SlotPool::Turn& turn = turns_[run.window][source.block / window.pitch];
  if (!pool.still_holds(turn)) {
    turn = pool.take(assembler_.position());
    load(window, source.block - source.block % window.pitch, pool.address(turn));
  }
  const int64_t pitch = window.pitch;
  return {pool.address(turn) + run.in * pitch + source.block % pitch, run.in_step * pitch};
}

void InputStager::load(const StagedWindow& window, int block, int64_t address) {
  const Home& home = homes_[window.source];
  const size_t first = assembler_.position();
  for (const Extent span : window.spans) {
    assembler_.move(home.memory == Memory::Dram0 ? Flow::Dram0ToLocal : Flow::Dram1ToLocal, {address},
                    {home.address(block, static_cast<int>(span.begin)), home.pixel_step / window.pitch},
                    span.size() * window.pitch);
    address += span.size() * window.pitch;
  }
  if (window.reader == Reader::VectorUnit) assembler_.assign_stream(first, kFetchStream);
}

int64_t piece_accumulators(const MachineLayer& layer, int pixels, int blocks) {
  const auto passes_a_value = [](const Action& action) {
    const auto* set = std::get_if<action::SetRegister>(&action);
    return set != nullptr && (!set->sources.empty() || llvm::any_of(set->values, [](Scalar v) { return v != 0; }));
  };
  const bool spare = llvm::any_of(layer.actions, passes_a_value);
  return int64_t{pixels} * blocks * layer.planes + (spare ? 1 : 0);
}

}  // namespace systola
