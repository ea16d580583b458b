#pragma once

// What a driver sends to the hardware around a program. The simulated RTL and a board get the same bytes.

#include <cstdint>
#include <span>

#include "arch/artifacts.h"
#include "arch/instruction.h"

namespace systola {

/// Configure takes the address of a DRAM bank in units of this many bytes.
constexpr uint32_t kDramAlignmentBytes = 1 << 16;

/// Modifiable but not bufferable: a write is answered once it is in memory, which the probe relies on.
constexpr uint8_t kAxiCacheBits = 0b0010;

/// The probe copies DRAM0[probe_target + 1] through the last local vector to DRAM0[probe_target]. A driver writes
/// probe_marker to the first and zeros to the second, and the run has ended when the marker arrives.
constexpr int kProbeVectors = 2;

struct DriverSetup {
  uint32_t dram0_address = 0;  ///< physical, and a multiple of kDramAlignmentBytes
  uint32_t dram1_address = 0;
  uint8_t axi_cache_bits = 0;
  int64_t probe_target = 0;
  int axi_width_bits = 64;  ///< any multiple of the real width will do
};

/// How much of each bank a model needs: its program and entries touch no address from here on.
struct DramFootprint {
  int64_t dram0_vectors = 0;
  int64_t dram1_vectors = 0;
};

/// Refuses a model that leaves no room in DRAM0 for the probe, which can then lie at `dram0_vectors`.
DramFootprint dram_footprint(std::span<const Instruction> program, const Artifacts& artifacts);

/// The same from the artifacts alone, in either instruction set. Refuses a program that the architecture cannot run.
DramFootprint checked_footprint(const Artifacts& artifacts);

constexpr int kPreambleInstructions = 4;

/// The Configure instructions that come before the body. systola_place_banks relies on their order.
Program driver_preamble(const DriverSetup& setup);

/// The instructions that come after it. Both are for encode_for_driver.
Program driver_probe(const Architecture& arch, const DriverSetup& setup);

/// The stored bytes of one vector, none of them zero unless the data type leaves it so.
Bytes probe_marker(const Architecture& arch);

/// The preamble, the encoded `body`, the probe, and NoOps up to a whole number of both instructions and bus beats.
Bytes driver_program(std::span<const uint8_t> body, const Architecture& arch, const DriverSetup& setup);

/// The encoded body that copies the constants to local memory. It is empty unless `load_consts_to_local` is set.
Bytes constants_preload(const Artifacts& artifacts);

}  // namespace systola
