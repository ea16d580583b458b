#pragma once

#include "arch/target.h"
#include "compiler/schedule/listing.h"

namespace systola {

/// Reorders a program so that our core's units overlap, without changing what it computes.
///
/// The decoder works in order and stops at a full queue, so a unit starves behind a long run of another's instructions.
/// This merges the streams by the time at which the cycle model expects each instruction to start: loads move up to
/// where their room falls free, and a piece's SIMD work spreads among the next piece's MatMuls.
Listing interleave(const Listing& listing, const Target& target);

}  // namespace systola
