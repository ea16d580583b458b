#include "systola_dma.h"

enum Register { kControl = 0x00, kStatus = 0x04, kSourceAddress = 0x18, kLength = 0x28 };
enum ControlBit { kRun = 1 << 0, kAlwaysOne = 1 << 1, kReset = 1 << 2 };
enum StatusBit {
  kHalted = 1 << 0,
  kIdle = 1 << 1,
  kAlwaysZero = 1 << 2,
  kScatterGather = 1 << 3,
  kInternalError = 1 << 4,
  kSlaveError = 1 << 5,
  kDecodeError = 1 << 6,
};
enum { kFewestLengthBits = 8, kMostLengthBits = 26 };

static uint32_t get(const struct SystolaDma* dma, enum Register offset) {
  return dma->platform.read_register(dma->platform.context, offset);
}

static void set(const struct SystolaDma* dma, enum Register offset, uint32_t value) {
  dma->platform.write_register(dma->platform.context, offset, value);
}

static enum SystolaStatus stranger(struct SystolaDma* dma, const char* symptom) {
  dma->symptom = symptom;
  return SYSTOLA_NO_DMA;
}

/// Whether the time sufficed for one of the bits to be set, or else for all of them to be clear.
static bool await(const struct SystolaDma* dma, enum Register offset, uint32_t bits, bool are_set,
                  uint64_t timeout_us) {
  struct SystolaWait wait = {.timeout_us = timeout_us};
  while (((get(dma, offset) & bits) != 0) != are_set) {
    if (!systola_keep_waiting(&wait, &dma->platform)) return false;
  }
  return true;
}

static enum SystolaStatus reset_registers(struct SystolaDma* dma, uint64_t timeout_us) {
  set(dma, kControl, kReset);
  return await(dma, kControl, kReset, false, timeout_us) ? SYSTOLA_OK : stranger(dma, "its reset does not end");
}

size_t systola_stream_unit_bytes(size_t instruction_bytes) {
  size_t bytes = SYSTOLA_WIDEST_BEAT_BYTES;
  while (bytes % instruction_bytes != 0) bytes += SYSTOLA_WIDEST_BEAT_BYTES;
  return bytes;
}

enum SystolaStatus systola_dma_reset(struct SystolaDma* dma, uint64_t timeout_us) {
  if ((get(dma, kControl) & kAlwaysOne) == 0 || (get(dma, kStatus) & kAlwaysZero) != 0) {
    return stranger(dma, "the registers there are not a DMA's");
  }
  // An interrupted program may have left a transfer under way. Cutting it could leave half an instruction in the core.
  if (get(dma, kLength) != 0) await(dma, kStatus, kHalted | kIdle, true, timeout_us);
  SYSTOLA_TRY(reset_registers(dma, timeout_us));
  const uint32_t status = get(dma, kStatus);
  if ((status & kHalted) == 0) return stranger(dma, "a reset does not halt it");
  if ((status & kScatterGather) != 0) return SYSTOLA_DMA_SCATTER_GATHER;

  // A halted channel starts no transfer, and keeps only the bits that the register was built with.
  set(dma, kLength, UINT32_MAX);
  const uint32_t longest = get(dma, kLength);
  if ((longest & (longest + 1)) != 0 || longest >> (kFewestLengthBits - 1) == 0 || longest >> kMostLengthBits != 0) {
    return stranger(dma, "its length register does not keep from 8 to 26 bits");
  }
  dma->longest_bytes = longest;
  SYSTOLA_TRY(reset_registers(dma, timeout_us));

  set(dma, kControl, kRun);
  return await(dma, kStatus, kHalted, false, timeout_us) ? SYSTOLA_OK : stranger(dma, "it does not start");
}

enum SystolaStatus systola_dma_send(struct SystolaDma* dma, uint32_t address, size_t size_bytes,
                                    size_t instruction_bytes, uint64_t timeout_us) {
  // Where they can, transfers end between instructions, so that a program killed in mid-run leaves the core usable.
  const size_t whole = systola_stream_unit_bytes(instruction_bytes);
  const size_t unit = whole <= dma->longest_bytes ? whole : SYSTOLA_WIDEST_BEAT_BYTES;
  const size_t longest = dma->longest_bytes / unit * unit;
  for (dma->sent_bytes = 0; dma->sent_bytes < size_bytes;) {
    const size_t left = size_bytes - dma->sent_bytes;
    const size_t length = left < longest ? left : longest;
    dma->last_address = address + (uint32_t)dma->sent_bytes;
    set(dma, kSourceAddress, dma->last_address);
    set(dma, kLength, (uint32_t)length);
    struct SystolaWait wait = {.timeout_us = timeout_us};
    bool is_idle = false;
    do {
      SYSTOLA_TRY(systola_dma_check(dma, &is_idle));
    } while (!is_idle && systola_keep_waiting(&wait, &dma->platform));
    if (!is_idle) return SYSTOLA_HANG;
    dma->sent_bytes += length;
  }
  return SYSTOLA_OK;
}

enum SystolaStatus systola_dma_check(const struct SystolaDma* dma, bool* is_idle) {
  const uint32_t status = get(dma, kStatus);
  *is_idle = (status & kIdle) != 0;
  if ((status & kDecodeError) != 0) return SYSTOLA_DMA_DECODE_ERROR;
  if ((status & kSlaveError) != 0) return SYSTOLA_DMA_SLAVE_ERROR;
  if ((status & kInternalError) != 0) return SYSTOLA_DMA_INTERNAL_ERROR;
  return (status & kHalted) != 0 ? SYSTOLA_DMA_STOPPED : SYSTOLA_OK;
}

bool systola_dma_is_as_we_left_it(const struct SystolaDma* dma) {
  return (get(dma, kStatus) & kHalted) == 0 && get(dma, kSourceAddress) == dma->last_address;
}
