#include "compiler/schedule/tiling_cost.h"

#include <algorithm>
#include <set>
#include <utility>

#include "arch/extended.h"
#include "compiler/schedule/cost/dram_model.h"
#include "compiler/schedule/cost/tensil_cycles.h"
#include "compiler/schedule/writers/workspace.h"

namespace systola {
namespace {

/// Work that overlaps is not quite free: it meets the array at banks and in the decoder.
constexpr double kOverlappedShare = 0.02;
/// The next layer can usually start on earlier pieces while the last drains, but not always.
constexpr double kExposedTailShare = 0.25;
/// From a piece's last MatMul to the vector unit's first read, and back.
constexpr double kHandOverCycles = 20;
/// A change of weights is free unless the loader is late, which happens now and then.
constexpr double kTileChangeCycles = 0.25;
/// Of the weights that a layer takes faster than DRAM gives them, the share that earlier layers fail to load ahead.
constexpr double kLateWeightsShare = 0.25;

int64_t count_vectors(const std::vector<TileRun>& runs) {
  int64_t vectors = 0;
  for (const TileRun& run : runs) vectors += run.count;
  return vectors;
}

const std::vector<Source>* sources_of(const Action& action) {
  if (const auto* fetch = std::get_if<action::Fetch>(&action)) return &fetch->sources;
  const auto* set = std::get_if<action::SetRegister>(&action);
  return set != nullptr ? &set->sources : nullptr;
}

/// The most accumulators that a piece can take and still leave other banks to the one before it.
int64_t half_of_accumulators(const Target& target) {
  const int bank = target.accumulator_bank_depth();
  const int64_t lower = target.accumulator_depth <= bank ? target.accumulator_depth / 2
                                                         : ceil_div(target.accumulator_depth, bank) / 2 * bank;
  return std::min(lower, target.accumulator_depth - lower);
}

}  // namespace

TilingCost::TilingCost(const TilingProblem& problem, int largest_group)
    : problem_(problem),
      is_serial_(!problem.target.has(Capability::OverlappedUnits)),
      vector_cycles_(cycles_per_vector(problem.target, false)),
      strided_vector_cycles_(cycles_per_vector(problem.target, true)),
      products_by_tap_(problem.layer.outline.taps.size()) {
  const MachineLayer& layer = problem.layer;
  const int sizes = ceil_log2(largest_group) + 2;
  std::map<BufferId, std::vector<int>> latest_reader;  // by block of the buffer
  for (int block = 0; block < std::ssize(layer.contraction.products); ++block) {
    for (const Product& product : layer.contraction.products[block]) {
      ++products_by_tap_[product.source.tap];
      const BufferId source = layer.outline.taps[product.source.tap].source;
      std::vector<int>& readers = latest_reader[source];
      if (product.source.block >= std::ssize(readers)) readers.resize(product.source.block + 1, -1);
      const int previous = std::exchange(readers[product.source.block], block);
      if (previous == block) continue;
      std::vector<int64_t>& counts = multiplied_blocks_.try_emplace(source, sizes).first->second;
      for (int size = 0; size < sizes; ++size) {
        if (previous < 0 || (size + 1 < sizes && previous >> size != block >> size)) ++counts[size];
      }
    }
  }
  for (size_t tap = 0; tap < products_by_tap_.size(); ++tap) {
    for (const Run& run : layer.outline.taps[tap].runs) {
      vectors_per_pixel_ += static_cast<double>(products_by_tap_[tap] * run.count) / layer.outline.pixels;
    }
  }
  std::set<std::pair<BufferId, int>> fetched;
  for (const Action& action : layer.actions) {
    const std::vector<Source>* sources = sources_of(action);
    for (size_t block = 0; sources != nullptr && block < sources->size(); ++block) {
      const Source source = (*sources)[block];
      if (source.tap >= 0) fetched.emplace(layer.outline.taps[source.tap].source, source.block);
    }
  }
  for (const auto& [source, block] : fetched) ++fetched_blocks_[source];
}

double TilingCost::cycles(Tiling tiling, const PixelTile& sample) const {
  const Target& target = problem_.target;
  const LayerOutline& outline = problem_.layer.outline;
  Load load;
  add_products(sample, load);
  add_actions(sample, load);
  add_transfers(tiling, sample, load);

  // Tiles are nearly equal, but a short last one saves no weight loads, so it counts for a little more than its size.
  const double whole_tiles = ceil_div(outline.pixels, tiling.pixels);
  const double tiles = (15.0 * outline.pixels / sample.count + whole_tiles) / 16;
  const double groups = ceil_div(outline.blocks, tiling.blocks);
  const bool reloads = problem_.constant_vectors + problem_.rival_vectors > problem_.placement.constant_vectors * 7 / 8;
  double weights = static_cast<double>(problem_.constant_vectors) * vector_cycles_ * (reloads ? whole_tiles : 1);
  if (preloads_constants(problem_.strategy)) weights = 0;
  if (is_serial_) {
    return weights + tiles * (load.array + load.vector + load.reads + load.writes + groups * 2 * target.array_size);
  }

  const double hand_over = target.array_size + kHandOverCycles;
  double core = std::max(load.array, load.vector);
  const int64_t accumulators = piece_accumulators(problem_.layer, tiling.pixels, tiling.blocks);
  if (load.array > 0) {
    // Pieces take turns in the banks; a turn lasts from the first MatMul to the end of the drain.
    const double turns = load.array + load.vector + groups * 2 * hand_over;
    const int banks = ceil_div(target.accumulator_depth, target.accumulator_bank_depth());
    const bool fits_a_bank = accumulators <= target.accumulator_bank_depth() && banks > 2;
    core = std::max(core, accumulators > half_of_accumulators(target) ? turns : turns / (fits_a_bank ? banks : 2));
  }
  const double decoding = load.instructions * cycles_per_instruction(target);
  const double streamed_weights = reloads ? weights / tiles : 0;
  const double moved_bytes = (load.reads + load.writes + streamed_weights) / vector_cycles_ * target.vector_bytes() +
                             load.instructions * InstructionLayout(target).size_bytes();
  const double busiest = std::max({core + load.unhidden, decoding, load.reads, load.writes, streamed_weights,
                                   moved_bytes / target.memory.bytes_per_cycle});
  const double overlapped = tiles * (load.array + load.vector + decoding + load.reads + load.writes) + weights;
  const double late_weights = reloads ? 0 : std::max(0.0, weights - busiest);
  const double tail = (load.vector + load.writes) / groups;
  return tiles * busiest + kOverlappedShare * overlapped + kLateWeightsShare * late_weights +
         kExposedTailShare * (tail + load.lead_in);
}

double TilingCost::count_instructions(const PixelTile& tile, size_t tap) const {
  double instructions = 0;
  for (const TileRun& run : tile.taps[tap]) {
    const int64_t pitch = run.window == kNoWindow ? 1 : tile.windows[run.window].pitch;
    instructions += steps_are_encodable(problem_.target, run.in_step * pitch, run.out_step) ? 1 : run.count;
  }
  return instructions;
}

void TilingCost::add_products(const PixelTile& tile, Load& load) const {
  const auto idle_with = [&](int64_t vectors) {
    if (is_serial_) return static_cast<double>(tensil_tile_cycles(problem_.target));
    return std::max(kTileChangeCycles, static_cast<double>(problem_.target.array_size + 1 - vectors));
  };
  double sampled = 0;
  double idle = 0;
  for (size_t tap = 0; tap < tile.taps.size(); ++tap) {
    const int64_t vectors = count_vectors(tile.taps[tap]);
    if (vectors == 0) continue;
    const auto products = static_cast<double>(products_by_tap_[tap]);
    sampled += products * static_cast<double>(vectors);
    idle += products * idle_with(vectors);
    load.instructions += products * (2 + count_instructions(tile, tap));
  }
  // The sample may lie on padding that few taps reach, or none, so the amount of work comes from the whole layer.
  const double typical = vectors_per_pixel_ * tile.count;
  load.array =
      typical + (sampled > 0 ? idle * std::max(1.0, typical / sampled) : vectors_per_pixel_ * idle_with(tile.count));
}

void TilingCost::add_actions(const PixelTile& tile, Load& load) const {
  const double blocks = problem_.layer.outline.blocks;
  for (const Action& action : problem_.layer.actions) {
    double vectors = 0;
    double instructions = 2;
    if (const auto* fetch = std::get_if<action::Fetch>(&action)) {
      // Blocks differ in their sources but hardly in how much they read.
      if (const int tap = fetch->sources.front().tap; tap >= 0) {
        vectors = static_cast<double>(count_vectors(tile.taps[tap]));
        instructions += count_instructions(tile, tap);
      }
    } else if (const auto* loop = std::get_if<action::SimdLoop>(&action)) {
      instructions = static_cast<double>(loop->body.size()) * tile.count;
      vectors = instructions * (is_serial_ ? kTensilSimdCycles : 1);
    } else if (const auto* store = std::get_if<action::Store>(&action)) {
      vectors = tile.count + (store->drain ? kDrainParameterRows : 0);
    }
    load.vector += blocks * (vectors + (is_serial_ ? 2 * kTensilSimdCycles : 2));
    load.instructions += blocks * instructions;
  }
}

double TilingCost::transfer_cycles(bool is_strided, int64_t vectors) const {
  const auto count = static_cast<double>(vectors);
  if (!is_serial_) return count * (is_strided ? strided_vector_cycles_ : vector_cycles_) + 1;
  return count * vector_cycles_ + tensil_transfer_overhead(problem_.target.bus, is_strided ? vectors : 0);
}

/// To fill one slot.
double TilingCost::loading_cycles(const StagedWindow& window) const {
  const bool is_strided = problem_.placement.homes[window.source].pixel_step > window.pitch;
  double cycles = 0;
  for (const Extent span : window.spans) cycles += transfer_cycles(is_strided, span.size() * window.pitch);
  return cycles;
}

TilingCost::Crowding TilingCost::find_crowding(const PixelTile& tile, size_t slots) const {
  Crowding crowding;
  // The memory without a board is a baseline, whose schedules stay the same from release to release.
  if (problem_.target.bus.board == nullptr || tile.windows.size() <= 1) return crowding;
  for (size_t tap = 0; tap < tile.taps.size(); ++tap) {
    if (products_by_tap_[tap] == 0) continue;
    std::set<int> windows;
    for (const TileRun& run : tile.taps[tap]) {
      if (run.window != kNoWindow) windows.insert(run.window);
    }
    crowding.windows = std::max(crowding.windows, windows.size());
    if (windows.size() <= slots) continue;
    for (const int window : windows) {
      crowding.reloads += static_cast<double>(products_by_tap_[tap]) * loading_cycles(tile.windows[window]);
    }
  }
  return crowding;
}

void TilingCost::add_transfers(Tiling tiling, const PixelTile& tile, Load& load) const {
  const MachineLayer& layer = problem_.layer;
  const std::vector<Home>& homes = problem_.placement.homes;
  SlotSizes sizes;
  sizes.cover(tile);
  std::set<BufferId> results;
  for (const Action& action : layer.actions) {
    const auto* store = std::get_if<action::Store>(&action);
    if (store == nullptr || homes[store->buffer].is_local() || !results.insert(store->buffer).second) continue;
    sizes.result = tiling.pixels;
    load.writes += layer.outline.blocks * transfer_cycles(homes[store->buffer].pixel_step > 1, tile.count);
  }
  const StagingSlots slots = carve_slots(problem_.room.free, sizes, problem_.target.local_bank_depth());

  double windows = 0;  // that the array reads, counting each block
  double once = 0;     // cycles to load each of them once
  double per_group = 0;
  double fetches = 0;
  const double groups = ceil_div(layer.outline.blocks, tiling.blocks);
  const size_t size = tiling.blocks == layer.outline.blocks ? 0 : 1 + ceil_log2(tiling.blocks);
  for (const StagedWindow& window : tile.windows) {
    const double cycles = loading_cycles(window);
    // One load brings all of an interleaved window's blocks, as long as the tile's other windows do not push it out.
    const size_t pool = (window.reader == Reader::Array ? slots.array : slots.vector).size();
    const bool loads_once = window.pitch > 1 && tile.windows.size() <= pool;
    if (window.reader == Reader::VectorUnit) {
      const auto blocks = fetched_blocks_.find(window.source);
      if (blocks != fetched_blocks_.end()) fetches += cycles * static_cast<double>(loads_once ? 1 : blocks->second);
      continue;
    }
    const std::vector<int64_t>& blocks = multiplied_blocks_.at(window.source);
    const auto filled_slots = static_cast<double>(window.pitch > 1 ? 1 : blocks.back());
    windows += filled_slots;
    once += cycles * filled_slots;
    per_group += cycles * (loads_once ? groups : static_cast<double>(size == 0 ? blocks.back() : blocks[size - 1]));
  }
  const auto array_slots = static_cast<double>(slots.array.size());
  const bool kept = windows <= array_slots;
  const Crowding crowding = find_crowding(tile, slots.array.size());
  load.reads = fetches + (kept ? once : std::max(per_group, crowding.reloads));

  // A slot is busy while it fills, while DRAM answers and while it is read; few slots cannot hide all three.
  const double latency = problem_.target.memory.read_latency_cycles + kHandOverCycles;
  const double work = std::max(load.array, load.vector);
  const auto stall = [&](double transfers, double slot_size, size_t slot_count, double reading) {
    if (transfers == 0) return 0.0;
    const double turns = transfers + reading + latency * transfers / (slot_size * vector_cycles_);
    return std::max(0.0, turns / static_cast<double>(slot_count) - work);
  };
  const size_t array_turns = std::max<size_t>(slots.array.size() / crowding.windows, 1);
  load.unhidden = stall(load.reads - fetches, sizes.array, array_turns, load.array) +
                  stall(fetches, sizes.vector, slots.vector.size(), load.vector) +
                  stall(load.writes, sizes.result, slots.result.size(), load.vector);
  if (windows == 0) return;
  // The first group needs its share of the inputs at once. Those without a free slot cannot be loaded ahead.
  const double first_group = per_group / groups;
  load.lead_in = once / windows + std::max(0.0, first_group - load.array / groups);
  if (kept && per_group > once) {
    const double late = std::max(0.0, 2 - array_slots / windows) * first_group;
    load.unhidden += std::max(0.0, late - load.array / groups);
  }
}

}  // namespace systola
