#pragma once

// What the driver loads into the accelerator. `systola export-c` writes it as constant arrays, and on Linux
// DriverTables makes it from a .tmodel. The instructions come encoded, so the driver only fills in two addresses.

#include "systola_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A DRAM bank starts at a multiple of this.
#define SYSTOLA_BANK_ALIGNMENT_BYTES 0x10000

/// The size of the 8-bit core's instructions. Those of Tensil's instruction set are all shorter.
#define SYSTOLA_INT8_INSTRUCTION_BYTES 16

struct SystolaBytes {
  const uint8_t* data;
  size_t size_bytes;
};

/// Instructions that write one vector to the start of DRAM0, and the vector that the right core writes.
struct SystolaTrial {
  struct SystolaBytes question;
  struct SystolaBytes answer;
  const char* difference;  ///< what another answer means
};

/// The core that a model was compiled for, and how to recognise it.
struct SystolaCore {
  size_t instruction_bytes;
  size_t vector_bytes;
  size_t lanes;
  int scalar_bits;
  int fraction_bits;
  struct SystolaBytes markers;   ///< what the instructions below expect at the start of DRAM1
  struct SystolaBytes greeting;  ///< a preamble, and instructions that copy the first marker to DRAM0
  struct SystolaBytes identity;
  struct SystolaBytes identify;  ///< for each byte of the identity, an equal share of instructions that ask for it
  /// For Tensil's core, which has no identity. There are none if it cannot run the model.
  const struct SystolaTrial* trials;
  size_t trial_count;
};

/// A part of the streams: a preamble, a program, the probe that marks its end, and padding to whole beats.
struct SystolaProgram {
  size_t offset_bytes;
  size_t size_bytes;
  uint64_t longest_us;  ///< several times what it should take
};

struct SystolaConstants {
  size_t offset_bytes;  ///< in DRAM1
  struct SystolaBytes bytes;
};

struct SystolaBinary {
  struct SystolaCore core;
  size_t dram0_bytes;  ///< the last two vectors are the probe's: it copies the marker from the last to the one before
  size_t dram1_bytes;
  struct SystolaBytes probe_marker;
  const struct SystolaConstants* constants;
  size_t constants_count;
  struct SystolaBytes streams;
  struct SystolaProgram preload;  ///< copies constants to local memory; of size 0 if none stay there
  const struct SystolaProgram* programs;
  size_t program_count;
};

/// A preamble comes with both banks at address 0. This puts the real addresses into a copy of it.
void systola_place_banks(uint8_t* preamble, size_t instruction_bytes, uint32_t dram0_address, uint32_t dram1_address);

#ifdef __cplusplus
}
#endif
