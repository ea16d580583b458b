#pragma once

#include <cstdint>
#include <vector>

#include "compiler/schedule/memory/memory_plan.h"
#include "compiler/schedule/pixel_tile.h"

namespace systola {

/// The size of a slot in each of a layer's three pools; 0 where it stages nothing.
struct SlotSizes {
  int array = 0;          ///< windows that the array reads
  int vector = 0;         ///< windows that the vector unit reads
  int result = 0;         ///< results on their way to DRAM
  int array_windows = 0;  ///< the most that one tile reads, counting each block

  void cover(const PixelTile& tile);
};

/// The addresses of the slots.
struct StagingSlots {
  std::vector<int64_t> array;
  std::vector<int64_t> vector;
  std::vector<int64_t> result;
};

/// Slots up to this size leave room for one in each pool.
int largest_slot(const std::vector<Extent>& free);

/// The other two pools take a few slots from the top, and the array's the rest, in other banks where it can afford
/// that.
StagingSlots carve_slots(const std::vector<Extent>& free, const SlotSizes& sizes, int bank_depth);

/// When each vector of local memory was last put to use, as a position in the program.
class LocalHistory {
 public:
  explicit LocalHistory(int local_depth) : last_use_(local_depth) {}

  void note_use(Extent extent, size_t position);
  size_t last_use(Extent extent) const;

 private:
  std::vector<size_t> last_use_;
};

/// Slots that are handed out in turn. The first are those that have lain unused longest, so that a layer's first loads
/// need not wait for the previous layer to end.
class SlotPool {
 public:
  SlotPool(std::vector<int64_t> slots, int slot_size, LocalHistory& history);

  /// A turn with a slot, which lasts until the pool comes round again.
  using Turn = int64_t;
  static constexpr Turn kNever = -1;

  Turn take(size_t position);
  bool still_holds(Turn turn) const { return turn != kNever && turn + std::ssize(slots_) >= next_; }
  int64_t address(Turn turn) const { return slots_[turn % std::ssize(slots_)]; }

 private:
  std::vector<int64_t> slots_;
  int slot_size_;
  LocalHistory& history_;
  Turn next_ = 0;
};

}  // namespace systola
