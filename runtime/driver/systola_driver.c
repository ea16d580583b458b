#include "systola_driver.h"

enum { kBuffers = 4 };

struct Need {
  size_t size_bytes;
  uint32_t alignment_bytes;
};

/// In the order of SystolaMemory.
static struct Need need_of(const struct SystolaBinary* binary, int buffer) {
  const size_t sizes[kBuffers] = {SYSTOLA_SCRATCH_BYTES, binary->dram0_bytes, binary->dram1_bytes,
                                  binary->streams.size_bytes};
  return (struct Need){sizes[buffer], buffer < kBuffers - 1 ? SYSTOLA_BANK_ALIGNMENT_BYTES : SYSTOLA_WIDEST_BEAT_BYTES};
}

static bool is_reachable(const struct SystolaBuffer* buffer) {
  return (uint64_t)buffer->address + buffer->size_bytes <= (uint64_t)UINT32_MAX + 1;
}

size_t systola_memory_bytes(const struct SystolaBinary* binary) {
  size_t bytes = SYSTOLA_BANK_ALIGNMENT_BYTES;
  for (int i = 0; i < kBuffers; ++i) {
    const struct Need need = need_of(binary, i);
    bytes = systola_round_up(bytes, need.alignment_bytes) + need.size_bytes;
  }
  return bytes;
}

enum SystolaStatus systola_divide_memory(const struct SystolaBinary* binary, const struct SystolaBuffer* block,
                                         struct SystolaMemory* memory) {
  if (block->size_bytes < systola_memory_bytes(binary) || !is_reachable(block)) return SYSTOLA_BAD_MEMORY;
  struct SystolaBuffer* const buffers[kBuffers] = {&memory->scratch, &memory->dram0, &memory->dram1, &memory->streams};
  size_t used = 0;
  for (int i = 0; i < kBuffers; ++i) {
    const struct Need need = need_of(binary, i);
    used = systola_round_up(block->address + used, need.alignment_bytes) - block->address;
    *buffers[i] = *block;
    buffers[i]->bytes += used;
    buffers[i]->address += (uint32_t)used;
    buffers[i]->size_bytes = need.size_bytes;
    used += need.size_bytes;
  }
  // Dirty lines left by the block's last user could otherwise be written back over the core's results.
  systola_fill(block, 0, 0, used);
  return SYSTOLA_OK;
}

static bool suits(const struct SystolaMemory* memory, const struct SystolaBinary* binary) {
  const struct SystolaBuffer buffers[kBuffers] = {memory->scratch, memory->dram0, memory->dram1, memory->streams};
  for (int i = 0; i < kBuffers; ++i) {
    const struct Need need = need_of(binary, i);
    if (buffers[i].size_bytes < need.size_bytes || buffers[i].address % need.alignment_bytes != 0) return false;
    if (!is_reachable(&buffers[i])) return false;
  }
  return true;
}

static void upload_program(const struct SystolaDriver* driver, const struct SystolaProgram* program) {
  if (program->size_bytes == 0) return;
  const struct SystolaMemory* const memory = &driver->memory;
  uint8_t* const stream = memory->streams.bytes + program->offset_bytes;
  __builtin_memcpy(stream, driver->binary->streams.data + program->offset_bytes, program->size_bytes);
  systola_place_banks(stream, driver->binary->core.instruction_bytes, memory->dram0.address, memory->dram1.address);
  systola_flush(&memory->streams, program->offset_bytes, program->size_bytes);
}

static void upload(const struct SystolaDriver* driver) {
  const struct SystolaBinary* const binary = driver->binary;
  upload_program(driver, &binary->preload);
  for (size_t i = 0; i < binary->program_count; ++i) upload_program(driver, &binary->programs[i]);
  for (size_t i = 0; i < binary->constants_count; ++i) {
    const struct SystolaConstants* const constants = &binary->constants[i];
    systola_write(&driver->memory.dram1, constants->offset_bytes, constants->bytes.data, constants->bytes.size_bytes);
  }
  const struct SystolaBytes marker = binary->probe_marker;
  systola_write(&driver->memory.dram0, binary->dram0_bytes - marker.size_bytes, marker.data, marker.size_bytes);
}

/// Sends a stream, and waits for its probe.
static enum SystolaStatus run_stream(struct SystolaDriver* driver, const struct SystolaProgram* program) {
  const struct SystolaBuffer* const dram0 = &driver->memory.dram0;
  const struct SystolaBytes marker = driver->binary->probe_marker;
  const size_t probe = driver->binary->dram0_bytes - 2 * marker.size_bytes;
  systola_fill(dram0, probe, 0, marker.size_bytes);

  driver->last = *program;
  driver->last.longest_us =
      driver->timeout_us != 0 ? driver->timeout_us : program->longest_us + SYSTOLA_SHORT_TIMEOUT_US;
  SYSTOLA_TRY(systola_dma_send(&driver->dma, driver->memory.streams.address + (uint32_t)program->offset_bytes,
                               program->size_bytes, driver->binary->core.instruction_bytes, driver->last.longest_us));
  struct SystolaWait wait = {.timeout_us = driver->last.longest_us};
  do {
    bool is_idle = false;
    SYSTOLA_TRY(systola_dma_check(&driver->dma, &is_idle));
    const uint8_t* const found = systola_read(dram0, probe, marker.size_bytes);
    if (is_idle && __builtin_memcmp(found, marker.data, marker.size_bytes) == 0) return SYSTOLA_OK;
  } while (systola_keep_waiting(&wait, &driver->dma.platform));
  return SYSTOLA_HANG;
}

enum SystolaStatus systola_load(struct SystolaDriver* driver, const struct SystolaPlatform* platform,
                                const struct SystolaBinary* binary, const struct SystolaMemory* memory,
                                uint64_t timeout_us) {
  *driver = (struct SystolaDriver){.memory = *memory, .timeout_us = timeout_us, .dma = {.platform = *platform}};
  if (!suits(memory, binary)) return SYSTOLA_BAD_MEMORY;
  driver->binary = binary;
  upload(driver);
  return systola_take_over(driver);
}

enum SystolaStatus systola_take_over(struct SystolaDriver* driver) {
  if (!driver->binary) return SYSTOLA_NOT_LOADED;
  if (driver->is_trusted && !systola_lacks_lock(&driver->dma.platform, &driver->clock) &&
      systola_dma_is_as_we_left_it(&driver->dma)) {
    return SYSTOLA_OK;
  }
  driver->is_trusted = false;
  const uint64_t timeout_us = driver->timeout_us != 0 ? driver->timeout_us : SYSTOLA_SHORT_TIMEOUT_US;
  SYSTOLA_TRY(systola_check_clock(&driver->dma.platform, &driver->clock));
  SYSTOLA_TRY(systola_dma_reset(&driver->dma, timeout_us));
  SYSTOLA_TRY(
      systola_handshake(&driver->dma, &driver->memory.scratch, &driver->binary->core, timeout_us, &driver->core));
  if (driver->binary->preload.size_bytes != 0) SYSTOLA_TRY(run_stream(driver, &driver->binary->preload));
  driver->is_trusted = true;
  return SYSTOLA_OK;
}

enum SystolaStatus systola_execute(struct SystolaDriver* driver, size_t program) {
  SYSTOLA_TRY(systola_take_over(driver));
  if (program >= driver->binary->program_count) return SYSTOLA_NOT_LOADED;
  driver->is_trusted = false;
  SYSTOLA_TRY(run_stream(driver, &driver->binary->programs[program]));
  driver->is_trusted = true;
  return SYSTOLA_OK;
}
