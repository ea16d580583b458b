#include "explore/candidates.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "arch/int8/arithmetic.h"
#include "arch/int8/fields.h"
#include "arch/target.h"
#include "explore/evaluate.h"

namespace systola {
namespace {

constexpr int kSmallestArray = 2;
constexpr int kLargestArray = 64;
constexpr int kExtendedAccumulatorBits = 48;
/// Shallower memories take as many block RAMs.
constexpr int kShallowest = 512;
constexpr Candidates::Range kTensilRange{1, kShallowest, 16384, 1 << 17, 2048, 1 << 14};
constexpr Candidates::Range kInt8Range{
    int8::kEntryBytes, int8::kLocalBanks* kShallowest,    32768, 1 << int8::kLocalAddressBits,
    kShallowest,       1 << int8::kAccumulatorAddressBits};

/// The next depth down in a series of four to an octave: 8192, 7168, 6144, 5120, 4096, 3584...
int next_shallower(int depth) {
  return depth - std::max(kShallowest, static_cast<int>(std::bit_floor(static_cast<unsigned>(depth - 1))) / 4);
}

}  // namespace

Candidates::Candidates(const Board& board, const Family& family)
    : board_(&board),
      family_(family),
      is_int8_(Target(family.base).has(Capability::Digits)),
      range_(is_int8_ ? kInt8Range : kTensilRange) {}

std::vector<Architecture> Candidates::every_array() const {
  std::vector<Architecture> candidates;
  for (int size = round_up(kSmallestArray, range_.array_step); size <= kLargestArray; size += range_.array_step) {
    if (const std::optional<Architecture> arch = with_usual_memories(size)) candidates.push_back(*arch);
  }
  return candidates;
}

std::vector<Architecture> Candidates::accumulator_splits() const {
  std::vector<Architecture> candidates;
  Architecture arch = family_.base;
  arch.local_depth = range_.deepest_local;
  for (arch.accumulator_depth = kShallowest; arch.accumulator_depth <= range_.deepest_accumulators;
       arch.accumulator_depth *= 2) {
    if (const std::optional<Architecture> fit = fitted(arch)) candidates.push_back(*fit);
  }
  return candidates;
}

std::vector<Architecture> Candidates::local_depths() const {
  std::vector<Architecture> candidates;
  Architecture arch = family_.base;
  while (arch.local_depth > 4 * kShallowest) {
    arch.local_depth = static_cast<int>(std::bit_floor(static_cast<unsigned>(arch.local_depth - 1)));
    if (const std::optional<Architecture> fit = fitted(arch)) candidates.push_back(*fit);
  }
  return candidates;
}

/// `arch` with the deepest local memory that fits, no deeper than it is.
std::optional<Architecture> Candidates::fitted(Architecture arch) const {
  for (; arch.local_depth >= range_.shallowest_local; arch.local_depth = next_shallower(arch.local_depth)) {
    if (resources_on(*board_, arch, family_.bus).fits(search_limit(*board_, arch))) return arch;
  }
  return std::nullopt;
}

/// The usual memories, or fewer accumulators where they would leave local memory the shallower of the two.
std::optional<Architecture> Candidates::with_usual_memories(int array_size) const {
  Architecture arch = family_.base;
  arch.array_size = array_size;
  arch.number_of_threads = 1;
  arch.local_depth = range_.usual_local;
  if (is_int8_) {
    arch.dram_ports = ports_for(array_size);
    arch.dsp_generation = board_->dsp_generation();
  }
  for (arch.accumulator_depth = range_.usual_accumulators; arch.accumulator_depth >= kShallowest;
       arch.accumulator_depth /= 2) {
    const std::optional<Architecture> fit = fitted(arch);
    if (fit && fit->local_depth >= fit->accumulator_depth) return fit;
  }
  return std::nullopt;
}

/// Enough to move a vector in a cycle, or all that the board's memory gives.
int Candidates::ports_for(int array_size) const {
  const MemorySystem memory = Target(family_.base, family_.bus).memory;
  const double wanted = std::ceil(std::min<double>(array_size, memory.bytes_per_cycle) / memory.beat_bytes);
  return static_cast<int>(std::min(std::bit_ceil(static_cast<unsigned>(wanted)),
                                   std::bit_floor(static_cast<unsigned>(board_->most_dram_ports()))));
}

std::vector<Architecture> kinds_of(const Architecture& base) {
  if (Target(base).has(Capability::Digits)) return {base};
  std::vector<Architecture> kinds = {base, base};
  kinds[0].accumulator_bits = 0;
  kinds[1].accumulator_bits = kExtendedAccumulatorBits;
  return kinds;
}

Architecture with_all_dram(Architecture arch, const Board& board) {
  // The hardware only counts address bits.
  const auto depth = static_cast<int64_t>(std::bit_ceil(board.ddr_bytes / 2 / arch.vector_bytes()));
  arch.dram0_depth = std::max(arch.dram0_depth, depth);
  arch.dram1_depth = std::max(arch.dram1_depth, depth);
  return arch;
}

}  // namespace systola
