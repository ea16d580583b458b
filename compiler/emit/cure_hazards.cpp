#include "compiler/emit/cure_hazards.h"

#include "arch/isa/accumulator_hazard.h"

namespace systola {

Listing cure_hazards(const Listing& listing, const Target& target) {
  AccumulatorHazard hazard(target);
  Listing cured;
  for (size_t index = 0; index < listing.size(); ++index) {
    const Instruction& instruction = listing.program[index];
    if (hazard.threatens(instruction)) {
      // On our core the read waits for the array if they share a bank, so it stays with the vector unit's own work,
      // or far from the array's.
      const int64_t depth = target.accumulator_depth;
      const int64_t near = hazard.address() == depth - 1 ? depth - 2 : hazard.address() ^ 1;
      const int64_t other = unit_of(instruction) == Unit::Array ? (hazard.address() + depth / 2) % depth : near;
      const Instruction read = simd({SimdOp::Move}, kSimdRead, 0, static_cast<uint32_t>(other));
      hazard.record(read);
      cured.append(read, listing.layers[index], stream_of(read));
    }
    hazard.record(instruction);
    cured.append(instruction, listing.layers[index], listing.streams[index]);
  }
  return cured;
}

}  // namespace systola
