#pragma once

// Finds out whether the loaded bitstream has a given architecture, before any program is sent to it.
//
// A core that misreads an instruction can overwrite any of the system's memory. So the only write ever asked for here
// has operands of all zeros, which every layout of the fields reads alike, and it is first placed in the stream where a
// core with another size of instruction does not find its opcode.

#include "systola_binary.h"
#include "systola_dma.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The scratch buffer is aligned as a bank is. It has DRAM0 at its start, and DRAM1 at this offset.
#define SYSTOLA_SCRATCH_DRAM1_OFFSET SYSTOLA_BANK_ALIGNMENT_BYTES
#define SYSTOLA_SCRATCH_BYTES (SYSTOLA_SCRATCH_DRAM1_OFFSET + 4096)

#define SYSTOLA_LONGEST_IDENTITY_BYTES 64

/// What the handshake found.
struct SystolaCoreReport {
  bool is_tensil;
  size_t vector_bytes;
  uint8_t identity[SYSTOLA_LONGEST_IDENTITY_BYTES];  ///< unless it is Tensil's core
  const char* difference;                            ///< after SYSTOLA_OTHER_ARCHITECTURE
};

/// The DMA must be running. Overwrites some of the on-chip memories.
enum SystolaStatus systola_handshake(struct SystolaDma* dma, const struct SystolaBuffer* scratch,
                                     const struct SystolaCore* core, uint64_t timeout_us,
                                     struct SystolaCoreReport* report);

/// Sends a preamble and up to eight more instructions to a core of unknown architecture, with the banks in the scratch
/// buffer. Any write to DRAM among them must have operands of all zeros.
enum SystolaStatus systola_greet(struct SystolaDma* dma, const struct SystolaBuffer* scratch,
                                 struct SystolaBytes instructions, size_t instruction_bytes, uint64_t timeout_us);

#ifdef __cplusplus
}
#endif
