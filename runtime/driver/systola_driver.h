#pragma once

// Loads a binary into Systola's or Tensil's core, and runs its programs. systola_model.h runs a whole model with this.

#include "systola_clock.h"
#include "systola_handshake.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The first three are aligned as banks are, and the streams as a beat is.
struct SystolaMemory {
  struct SystolaBuffer scratch;
  struct SystolaBuffer dram0;
  struct SystolaBuffer dram1;
  struct SystolaBuffer streams;
};

/// The bytes of a block from which that memory can be cut, however it is aligned.
size_t systola_memory_bytes(const struct SystolaBinary* binary);

/// Cuts the memory from one block, and clears it.
enum SystolaStatus systola_divide_memory(const struct SystolaBinary* binary, const struct SystolaBuffer* block,
                                         struct SystolaMemory* memory);

/// One thread at a time may use the drivers of a core. Several drivers may take turns on it.
struct SystolaDriver {
  const struct SystolaBinary* binary;
  struct SystolaMemory memory;
  uint64_t timeout_us;
  struct SystolaDma dma;
  struct SystolaClock clock;
  struct SystolaCoreReport core;
  struct SystolaProgram last;  ///< that was sent, with the time that it was given
  size_t saturated;            ///< values that were too large for the core in the last systola_run
  bool is_trusted;             ///< the core has passed its checks, and nothing has gone wrong since
};

/// Uploads the programs and constants, and checks the DMA, the clock and the core. The binary must outlive the driver,
/// but the bytes of its streams and constants need not. The memory must have no unflushed writes.
///
/// The core may go without progress for `timeout_us`, or with 0 for a quarter of a second more than a program can take.
enum SystolaStatus systola_load(struct SystolaDriver* driver, const struct SystolaPlatform* platform,
                                const struct SystolaBinary* binary, const struct SystolaMemory* memory,
                                uint64_t timeout_us);

/// Checks the core and preloads it again if something else has used it or loaded a bitstream, or a run has failed.
enum SystolaStatus systola_take_over(struct SystolaDriver* driver);

/// Takes the core over, and runs one program on what is in DRAM0 until it ends.
enum SystolaStatus systola_execute(struct SystolaDriver* driver, size_t program);

#ifdef __cplusplus
}
#endif
