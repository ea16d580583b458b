#pragma once

// The memory-to-stream channel of AMD's AXI DMA, in simple mode.

#include "systola_platform.h"
#include "systola_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Registers do not tell the stream's width, so addresses and lengths suit the widest that there is.
#define SYSTOLA_WIDEST_BEAT_BYTES 128

/// It starts with all but its platform zero.
struct SystolaDma {
  struct SystolaPlatform platform;
  uint32_t longest_bytes;  ///< of one transfer
  uint32_t last_address;
  size_t sent_bytes;    ///< by the last systola_dma_send, in transfers that ended
  const char* symptom;  ///< after SYSTOLA_NO_DMA
};

/// The fewest bytes that are whole beats and whole instructions.
size_t systola_stream_unit_bytes(size_t instruction_bytes);

/// Resets and starts the channel, and measures its length register. It writes nothing unless the registers read as a
/// DMA's do.
enum SystolaStatus systola_dma_reset(struct SystolaDma* dma, uint64_t timeout_us);

/// Streams whole beats, in as many transfers as the length register calls for. SYSTOLA_HANG says that one stalled.
enum SystolaStatus systola_dma_send(struct SystolaDma* dma, uint32_t address, size_t size_bytes,
                                    size_t instruction_bytes, uint64_t timeout_us);

/// Gives the error that the DMA reports, if any, and whether its last transfer is over.
enum SystolaStatus systola_dma_check(const struct SystolaDma* dma, bool* is_idle);

/// Whether our last transfer is still the DMA's last: nobody else has sent one, or loaded a bitstream.
bool systola_dma_is_as_we_left_it(const struct SystolaDma* dma);

#ifdef __cplusplus
}
#endif
