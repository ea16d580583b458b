#include "compiler/schedule/cost/dram_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arch/isa/encoding.h"

namespace systola {
namespace {

constexpr int64_t kSlotCycles = 16;
constexpr int kInstructionBurstBytes = 128;
/// AXI's limits on a burst.
constexpr int64_t kBoundaryBytes = 4096;
constexpr int64_t kMostBeats = 256;

/// For each item of a long stream, of which the core handles at most one a cycle.
double streaming_cycles(const MemorySystem& memory, double item_bytes) {
  return std::max({1.0, item_bytes / memory.beat_bytes, item_bytes / memory.bytes_per_cycle});
}

}  // namespace

double cycles_per_instruction(const Target& target) {
  return streaming_cycles(target.memory, InstructionLayout(target).size_bytes());
}

double cycles_per_vector(const Target& target, bool is_strided) {
  const MemorySystem& memory = target.memory;
  const double steady = streaming_cycles(memory, target.vector_bytes());
  if (!is_strided || target.bus.board == nullptr) return steady;
  const double round_trip = memory.read_latency_cycles + steady;
  return std::max({steady, memory.least_burst_bytes / memory.bytes_per_cycle, round_trip / memory.bursts_in_flight});
}

DramModel::DramModel(const Target& target) : memory_(target.memory), vector_bytes_(target.vector_bytes()) {
  for (Channel& channel : channels_) channel.answered.resize(memory_.bursts_in_flight);
}

int64_t DramModel::transfer(Unit mover, const Instruction& move, int64_t start) {
  Channel& channel = channels_[static_cast<size_t>(mover)];
  const bool writes = mover == Unit::Dram0Write || mover == Unit::Dram1Write;
  const int latency = writes ? memory_.write_latency_cycles : memory_.read_latency_cycles;
  const int64_t beat_bytes = memory_.beat_bytes;
  const int64_t block_bytes = std::min(kBoundaryBytes, kMostBeats * beat_bytes);
  const int stride_log2 = move.second.stride_log2;
  const int64_t ranges = stride_log2 > 0 ? move.count : 1;
  auto now = static_cast<double>(start);
  for (int64_t range = 0; range < ranges; ++range) {
    int64_t first = (move.second.address + (range << stride_log2)) * vector_bytes_;
    for (const int64_t end = first + move.count / ranges * vector_bytes_; first < end;) {
      const int64_t stop = std::min(end, round_up(first + 1, block_bytes));
      const int64_t beats = ceil_div(stop, beat_bytes) - first / beat_bytes;
      const int64_t cost = std::max<int64_t>(beats * beat_bytes, memory_.least_burst_bytes);
      // Local memory takes or gives a vector a cycle.
      const int64_t cycles = std::max(beats, (stop - first) / vector_bytes_);
      // A write's data need not wait for its address to be taken.
      const double place = channel.answered[channel.oldest] - (writes ? static_cast<double>(beats) - 1 : 0);
      now = reserve(std::max(now, place), static_cast<double>(cost), static_cast<double>(cycles));
      channel.answered[channel.oldest] = now + latency;
      channel.oldest = (channel.oldest + 1) % channel.answered.size();
      traffic_.data_bytes += beats * beat_bytes;
      first = stop;
    }
  }
  return std::llround(now);
}

void DramModel::fetch(int bytes, int64_t cycle) {
  traffic_.instruction_bytes += bytes;
  if ((unbooked_bytes_ += bytes) < kInstructionBurstBytes) return;
  const int64_t past = cycle / kSlotCycles - first_slot_;
  unused_bytes_.erase(unused_bytes_.begin(), unused_bytes_.begin() + std::min(past, std::ssize(unused_bytes_)));
  first_slot_ += past;
  reserve(static_cast<double>(cycle), std::exchange(unbooked_bytes_, 0), 0);
}

double DramModel::reserve(double start, double bytes, double least_cycles) {
  const double rate = bytes / std::max(least_cycles, bytes / memory_.bytes_per_cycle);
  for (int64_t slot = static_cast<int64_t>(start) / kSlotCycles;; ++slot) {
    const auto index = static_cast<size_t>(slot - first_slot_);
    if (index >= unused_bytes_.size()) unused_bytes_.resize(index + 1, kSlotCycles * memory_.bytes_per_cycle);
    const auto slot_end = static_cast<double>((slot + 1) * kSlotCycles);
    const double taken = std::min({bytes, unused_bytes_[index], rate * (slot_end - start)});
    unused_bytes_[index] -= taken;
    if ((bytes -= taken) <= 0) return start + taken / rate;
    start = slot_end;
  }
}

}  // namespace systola
