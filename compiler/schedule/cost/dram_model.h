#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "arch/access.h"
#include "arch/isa/timing.h"
#include "arch/target.h"

namespace systola {

/// The cycles that a mover spends on each vector of a long transfer, with DRAM to itself. A strided transfer makes a
/// burst of each.
double cycles_per_vector(const Target& target, bool is_strided);

/// The cycles that the decoder spends on each instruction, with DRAM to itself.
double cycles_per_instruction(const Target& target);

/// Estimates how a board's DRAM holds transfers up: a port has few bursts in flight, and all share one bandwidth.
///
/// Transfers come in program order, which is only roughly the order in time. So the bandwidth is a calendar of short
/// slots, and each burst takes what earlier ones have left of them.
class DramModel {
 public:
  explicit DramModel(const Target& target);

  /// Gives the cycle after the last beat of a move that starts at `start`. Both leave out DRAM's latency.
  int64_t transfer(Unit mover, const Instruction& move, int64_t start);

  /// Notes instructions that the decoder takes in `cycle`. Nothing starts before that from here on.
  void fetch(int bytes, int64_t cycle);

  const Traffic& traffic() const { return traffic_; }

 private:
  /// One direction of a port.
  struct Channel {
    std::vector<double> answered;  ///< when its latest bursts leave it, as a ring
    size_t oldest = 0;
  };

  /// Gives the time at which `bytes` have moved, from `start` on and in no less than `least_cycles`.
  double reserve(double start, double bytes, double least_cycles);

  MemorySystem memory_;
  int64_t vector_bytes_;
  std::array<Channel, kUnitCount> channels_;
  std::deque<double> unused_bytes_;  ///< in each slot from `first_slot_` on
  int64_t first_slot_ = 0;
  int unbooked_bytes_ = 0;  ///< of instructions, which are booked a burst at a time
  Traffic traffic_;
};

}  // namespace systola
