#include "systola_platform.h"

enum { kPollsBeforePausing = 8, kShortestPauseUs = 20, kLongestPauseUs = 1000000 };

void systola_write(const struct SystolaBuffer* buffer, size_t offset_bytes, const uint8_t* bytes, size_t size_bytes) {
  if (size_bytes == 0) return;
  __builtin_memcpy(buffer->bytes + offset_bytes, bytes, size_bytes);
  systola_flush(buffer, offset_bytes, size_bytes);
}

void systola_fill(const struct SystolaBuffer* buffer, size_t offset_bytes, uint8_t value, size_t size_bytes) {
  __builtin_memset(buffer->bytes + offset_bytes, value, size_bytes);
  systola_flush(buffer, offset_bytes, size_bytes);
}

void systola_flush(const struct SystolaBuffer* buffer, size_t offset_bytes, size_t size_bytes) {
  if (buffer->flush && size_bytes != 0) buffer->flush(buffer->context, buffer->bytes + offset_bytes, size_bytes);
}

const uint8_t* systola_read(const struct SystolaBuffer* buffer, size_t offset_bytes, size_t size_bytes) {
  uint8_t* const start = buffer->bytes + offset_bytes;
  if (buffer->invalidate && size_bytes != 0) buffer->invalidate(buffer->context, start, size_bytes);
  return start;
}

bool systola_keep_waiting(struct SystolaWait* wait, const struct SystolaPlatform* platform) {
  if (wait->polls < kPollsBeforePausing) {
    ++wait->polls;
    return true;
  }
  if (wait->waited_us >= wait->timeout_us) return false;
  uint64_t pause_us = wait->waited_us / 64;
  if (pause_us < kShortestPauseUs) pause_us = kShortestPauseUs;
  if (pause_us > kLongestPauseUs) pause_us = kLongestPauseUs;
  platform->pause(platform->context, (uint32_t)pause_us);
  wait->waited_us += pause_us;
  return true;
}
