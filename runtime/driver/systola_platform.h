#pragma once

// All that the driver needs from the system that it runs on. It has no heap, threads or state of its own, and takes
// only memcpy, memset and memcmp from the C library.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct SystolaPlatform {
  void* context;  ///< the first argument of each function
  /// The offsets count from the registers of the AXI DMA that streams instructions to the core.
  uint32_t (*read_register)(void* context, uint32_t offset_bytes);
  void (*write_register)(void* context, uint32_t offset_bytes, uint32_t value);
  /// Lets at least this much time pass. Other work may be done meanwhile.
  void (*pause)(void* context, uint32_t microseconds);
  /// The frequency that the processor gives the fabric, or 0 if it is unknown. May be null. See systola_clock.h.
  uint32_t (*clock_khz)(void* context);
};

/// Physically contiguous memory. The fabric does not see the processor's caches.
struct SystolaBuffer {
  uint8_t* bytes;
  uint32_t address;  ///< of the same bytes, as the fabric sees them
  size_t size_bytes;
  void* context;  ///< the first argument of the two functions, which are null for memory that is not cached
  /// Lets the fabric see what the processor wrote. It may cover more than the range.
  void (*flush)(void* context, uint8_t* start, size_t size_bytes);
  /// Lets the processor see what the fabric wrote. It may cover more than the range.
  void (*invalidate)(void* context, uint8_t* start, size_t size_bytes);
};

// These keep the caches right. The caller keeps within the buffer.

void systola_write(const struct SystolaBuffer* buffer, size_t offset_bytes, const uint8_t* bytes, size_t size_bytes);
void systola_fill(const struct SystolaBuffer* buffer, size_t offset_bytes, uint8_t value, size_t size_bytes);
/// For what was written straight to the buffer's bytes.
void systola_flush(const struct SystolaBuffer* buffer, size_t offset_bytes, size_t size_bytes);
/// Gives the range's start.
const uint8_t* systola_read(const struct SystolaBuffer* buffer, size_t offset_bytes, size_t size_bytes);

/// For what takes microseconds.
#define SYSTOLA_SHORT_TIMEOUT_US 250000

/// A wait for the hardware. It starts with all but its timeout zero.
struct SystolaWait {
  uint64_t timeout_us;
  uint64_t waited_us;
  int polls;
};

/// Pauses before the next look at the hardware, or says false once the time is up. Only the pauses count as time, so a
/// program that was suspended does not take that for a hang. They grow with the wait, and add about a hundredth to it.
bool systola_keep_waiting(struct SystolaWait* wait, const struct SystolaPlatform* platform);

static inline size_t systola_round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

#ifdef __cplusplus
}
#endif
