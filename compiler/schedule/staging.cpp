#include "compiler/schedule/staging.h"

#include <algorithm>
#include <utility>

#include "arch/error.h"
#include "compiler/schedule/scoreboard_model.h"

namespace systola {
namespace {

/// The vector unit and the DRAM writer work through their slots at a steady pace, so a few keep them busy.
constexpr int kSideSlots = 4;
/// Small slots pass in less time than DRAM takes to answer, so they must be many enough to hold this.
constexpr int kSideVectors = 512;
constexpr size_t kMostArraySlots = 4096;

/// Slots start on the scoreboard's chunks, so that filling one does not hold up the reader of its neighbour. Small ones
/// would waste too much, and are soon full.
int64_t alignment(int size) { return 2 * size > kHazardChunk ? kHazardChunk : 1; }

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

StagingSlots carve(std::vector<Extent> free, const SlotSizes& sizes, bool aligned) {
  int64_t total = 0;
  for (const Extent gap : free) total += gap.size();
  // Within a third of the largest gap, a pool always leaves the other two a slot each.
  const int64_t share = std::min<int64_t>(largest_slot(free), sizes.array > 0 ? total / 5 : total);
  const auto wanted = [&](int size) {
    if (size == 0) return 0;
    return static_cast<int>(std::clamp<int64_t>(share / size, 1, std::max(kSideSlots, kSideVectors / size)));
  };
  const auto unit = [&](int size) { return aligned ? alignment(size) : 1; };
  StagingSlots slots;
  slots.result = take_from_top(free, sizes.result, wanted(sizes.result), unit(sizes.result));
  slots.vector = take_from_top(free, sizes.vector, wanted(sizes.vector), unit(sizes.vector));
  slots.array = take_from_bottom(free, sizes.array, unit(sizes.array));
  return slots;
}

bool serves(const std::vector<int64_t>& slots, int size) { return size == 0 || !slots.empty(); }

void leave_side_banks(StagingSlots& slots, int size, int bank_depth) {
  const std::vector<int64_t>& lowest = slots.vector.empty() ? slots.result : slots.vector;
  if (lowest.empty()) return;
  const int64_t limit = lowest.back() / bank_depth * bank_depth;
  const auto below = std::count_if(slots.array.begin(), slots.array.end(), [&](auto at) { return at + size <= limit; });
  if (below >= 2 && 3 * below >= 2 * std::ssize(slots.array)) slots.array.resize(below);
}

}  // namespace

void SlotSizes::cover(const PixelTile& tile) {
  for (const Window& window : tile.windows) {
    int& size = window.reader == Reader::Array ? array : vector;
    size = std::max(size, window.size);
  }
}

int largest_slot(const std::vector<Extent>& free) { return static_cast<int>(largest_size(free) / 3); }

StagingSlots carve_slots(const std::vector<Extent>& free, const SlotSizes& sizes, int bank_depth) {
  StagingSlots slots = carve(free, sizes, true);
  if (!serves(slots.array, sizes.array) || !serves(slots.vector, sizes.vector) || !serves(slots.result, sizes.result)) {
    slots = carve(free, sizes, false);
  }
  leave_side_banks(slots, sizes.array, bank_depth);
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
  std::vector<std::pair<size_t, int64_t>> by_age;
  by_age.reserve(slots_.size());
  for (const int64_t at : slots_) by_age.emplace_back(history.last_use({at, at + slot_size}), at);
  std::sort(by_age.begin(), by_age.end());
  for (size_t i = 0; i < slots_.size(); ++i) slots_[i] = by_age[i].second;
}

SlotPool::Turn SlotPool::take(size_t position) {
  SYSTOLA_CHECK(!slots_.empty(), "no room was left to stage {} vectors", slot_size_);
  history_.note_use({address(next_), address(next_) + slot_size_}, position);
  return next_++;
}

}  // namespace systola
