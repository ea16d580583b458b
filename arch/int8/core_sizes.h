#pragma once

// The sizes in the 8-bit core's control and movers that affect cycles. The RTL is built from them.

#include <algorithm>

#include "support/integers.h"

namespace systola::int8 {

/// Each unit's queue holds this many instructions, besides the one whose wait is tested and the one on offer.
constexpr int kQueueDepth = 32;
/// The most instructions of a unit that have passed their waits and are unfinished.
constexpr int kInstructionsInFlight = 64;
/// After so many instructions in which the queues were never all empty, the decoder waits until they are.
constexpr int kTicketPeriod = 1 << 16;

/// A move is cut at every multiple of this many vectors in DRAM, and the chunks are dealt to the ports. With sixteen
/// beats each, the eight bursts that a Zynq's port takes at a time outlast its latency.
inline int chunk_vectors(int array_size, int beat_bytes) {
  return std::clamp(1 << ceil_log2(ceil_div(16 * beat_bytes, array_size)), 4, 16);
}

}  // namespace systola::int8
