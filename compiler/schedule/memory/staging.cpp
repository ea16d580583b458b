#include "compiler/schedule/memory/staging.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "compiler/schedule/cost/scoreboard_model.h"
#include "support/error.h"

namespace systola {
namespace {

/// The vector unit and the DRAM writer work through their slots at a steady pace, so a few keep them busy.
constexpr int64_t kSideSlots = 4;
/// Small slots pass in less time than DRAM takes to answer, so they must be many enough to hold this.
constexpr int64_t kSideVectors = 512;
constexpr size_t kMostArraySlots = 4096;

/// Filling a slot holds up the readers of every other in the same chunk of the scoreboard.
enum class Spacing : uint8_t { OwnChunks, NoStraddling, Packed };

int64_t alignment(int size, Spacing spacing) {
  if (spacing == Spacing::Packed) return 1;
  return spacing == Spacing::OwnChunks ? kHazardChunk : std::min(kHazardChunk, 1 << ceil_log2(size));
}

/// Takes up to `wanted` slots off the top of `free`.
std::vector<int64_t> take_from_top(std::vector<Extent>& free, int size, int wanted, int64_t unit) {
  std::vector<int64_t> slots;
  for (auto gap = free.rbegin(); size > 0 && gap != free.rend(); ++gap) {
    while (gap->size() >= size && std::ssize(slots) < wanted) {
      const int64_t aligned = (gap->end - size) / unit * unit;
      if (aligned < gap->begin) break;
      slots.push_back(gap->end = aligned);
    }
  }
  return slots;
}

std::vector<int64_t> take_from_bottom(const std::vector<Extent>& free, int size, int64_t unit) {
  std::vector<int64_t> slots;
  for (const Extent gap : free) {
    for (int64_t at = round_up(gap.begin, unit); size > 0 && at + size <= gap.end; at = round_up(at + size, unit)) {
      if (slots.size() == kMostArraySlots) break;
      slots.push_back(at);
    }
  }
  return slots;
}

StagingSlots carve(std::vector<Extent> free, const SlotSizes& sizes, Spacing spacing) {
  int64_t total = 0;
  for (const Extent gap : free) total += gap.size();
  // Within a third of the largest gap, a pool always leaves the other two a slot each.
  const int64_t share = std::min<int64_t>(largest_slot(free), sizes.array > 0 ? total / 5 : total);
  const auto wanted = [&](int size) {
    if (size == 0) return 0;
    const int64_t pitch = round_up<int64_t>(size, alignment(size, spacing));
    return static_cast<int>(std::clamp(share / pitch, int64_t{1}, std::max(kSideSlots, kSideVectors / pitch)));
  };
  const auto unit = [&](int size) { return alignment(size, spacing); };
  StagingSlots slots;
  slots.result = take_from_top(free, sizes.result, wanted(sizes.result), unit(sizes.result));
  slots.vector = take_from_top(free, sizes.vector, wanted(sizes.vector), unit(sizes.vector));
  slots.array = take_from_bottom(free, sizes.array, unit(sizes.array));
  return slots;
}

/// With these the array's pool holds the next tiles' inputs beside this one's, which matters more than where they lie.
int ample_slots(const SlotSizes& sizes) { return std::max(3 * sizes.array_windows, 8); }

/// Whether each pool in use has a slot, and the array's at least `array_slots`.
bool serves(const StagingSlots& slots, const SlotSizes& sizes, int array_slots) {
  return (sizes.array == 0 || std::ssize(slots.array) >= array_slots) && (sizes.vector == 0 || !slots.vector.empty()) &&
         (sizes.result == 0 || !slots.result.empty());
}

/// Drops the array's slots from banks whose ports others use, the side pools or kept tensors, if enough remain.
void leave_shared_banks(StagingSlots& slots, const std::vector<Extent>& free, const SlotSizes& sizes, int bank_depth) {
  const auto keep_within = [&](int64_t begin, int64_t end) {
    std::vector<int64_t> kept = slots.array;
    std::erase_if(kept, [&](int64_t at) { return at < begin || at + sizes.array > end; });
    const bool is_enough = 3 * kept.size() >= 2 * slots.array.size() || std::ssize(kept) >= ample_slots(sizes);
    if (kept.size() >= 2 && is_enough) slots.array = std::move(kept);
  };
  if (slots.array.empty()) return;
  const std::vector<int64_t>& lowest = slots.vector.empty() ? slots.result : slots.vector;
  if (!lowest.empty()) keep_within(0, lowest.back() / bank_depth * bank_depth);
  keep_within(round_up<int64_t>(free.back().begin, bank_depth), free.back().end);
}

}  // namespace

void SlotSizes::cover(const PixelTile& tile) {
  int windows = 0;
  for (const StagedWindow& window : tile.windows) {
    int& size = window.reader == Reader::Array ? array : vector;
    size = std::max(size, window.slot_vectors());
    if (window.reader == Reader::Array) windows += window.blocks / window.pitch;
  }
  array_windows = std::max(array_windows, windows);
}

int largest_slot(const std::vector<Extent>& free) { return static_cast<int>(largest_size(free) / 3); }

StagingSlots carve_slots(const std::vector<Extent>& free, const SlotSizes& sizes, int bank_depth) {
  StagingSlots slots = carve(free, sizes, Spacing::OwnChunks);
  if (!serves(slots, sizes, ample_slots(sizes))) slots = carve(free, sizes, Spacing::NoStraddling);
  if (!serves(slots, sizes, 1)) slots = carve(free, sizes, Spacing::Packed);
  leave_shared_banks(slots, free, sizes, bank_depth);
  return slots;
}

void LocalHistory::note_use(Extent extent, size_t position) {
  std::fill(last_use_.begin() + extent.begin, last_use_.begin() + extent.end, position);
}

size_t LocalHistory::last_use(Extent extent) const {
  return *std::max_element(last_use_.begin() + extent.begin, last_use_.begin() + extent.end);
}

SlotPool::SlotPool(std::vector<int64_t> slots, int slot_size, LocalHistory& history)
    : slots_(std::move(slots)), slot_size_(slot_size), history_(history) {
  // Among slots of one age, those that share one of the scoreboard's chunks are kept far apart.
  std::vector<std::tuple<size_t, int64_t, int64_t>> by_age;
  by_age.reserve(slots_.size());
  for (const int64_t at : slots_) by_age.emplace_back(history.last_use({at, at + slot_size}), at % kHazardChunk, at);
  llvm::sort(by_age);
  for (auto [slot, aged] : llvm::zip_equal(slots_, by_age)) slot = std::get<2>(aged);
}

SlotPool::Turn SlotPool::take(size_t position) {
  SYSTOLA_CHECK(!slots_.empty(), "no room was left to stage {} vectors", slot_size_);
  history_.note_use({address(next_), address(next_) + slot_size_}, position);
  return next_++;
}

}  // namespace systola
