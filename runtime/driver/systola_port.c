#include "systola_port.h"

static size_t scalar_bytes(const struct SystolaCore* core) { return core->vector_bytes / core->lanes; }

static size_t pixel_bytes(const struct SystolaCore* core, const struct SystolaPort* port) {
  return systola_round_up(port->channels, core->lanes) * scalar_bytes(core);
}

/// The index in the tensor of a pixel's channel 0. Its other channels are `inner` apart.
static size_t first_element(const struct SystolaPort* port, size_t pixel) {
  return pixel / port->inner * port->channels * port->inner + pixel % port->inner;
}

static double scale_of(const struct SystolaPort* port, size_t channel) {
  return port->scales ? (double)port->scales[channel] : 1.0;
}

/// Rounds half up. A value within one step of the range does not count as saturated.
static int32_t to_scalar(double steps, int bits, size_t* saturated) {
  const double limit = (double)((int64_t)1 << (bits - 1));
  if (steps > limit || steps < -limit - 1) ++*saturated;
  double held = steps + 0.5;
  if (held < -limit) held = -limit;
  if (held > limit - 1) held = limit - 1;
  const int32_t truncated = (int32_t)held;
  return truncated - (held < truncated);
}

enum SystolaStatus systola_pack(const struct SystolaCore* core, const struct SystolaPort* port, const float* values,
                                const struct SystolaBuffer* dram0, size_t* saturated) {
  const size_t pixels = port->outer * port->inner;
  const size_t pitch = pixel_bytes(core, port);
  const size_t width = scalar_bytes(core);
  const uint32_t mask = UINT32_MAX >> (32 - core->scalar_bits);
  const double one = (double)(1 << core->fraction_bits);
  enum SystolaStatus status = SYSTOLA_OK;
  __builtin_memset(dram0->bytes + port->offset_bytes, 0, pixels * pitch);
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const float* const source = values + first_element(port, pixel);
    uint8_t* const target = dram0->bytes + port->offset_bytes + pixel * pitch;
    for (size_t channel = 0; channel < port->channels; ++channel) {
      const double value = source[channel * port->inner];
      if (__builtin_isnan(value)) {
        status = SYSTOLA_NOT_A_NUMBER;
        continue;
      }
      const int32_t scalar = to_scalar(value / scale_of(port, channel) * one, core->scalar_bits, saturated);
      for (size_t i = 0; i < width; ++i) target[channel * width + i] = (uint8_t)(((uint32_t)scalar & mask) >> 8 * i);
    }
  }
  systola_flush(dram0, port->offset_bytes, pixels * pitch);
  return status;
}

void systola_unpack(const struct SystolaCore* core, const struct SystolaPort* port, const struct SystolaBuffer* dram0,
                    float* values) {
  const size_t pixels = port->outer * port->inner;
  const size_t pitch = pixel_bytes(core, port);
  const size_t width = scalar_bytes(core);
  const int spare_bits = 32 - core->scalar_bits;
  const double step = 1.0 / (double)(1 << core->fraction_bits);
  const uint8_t* source = systola_read(dram0, port->offset_bytes, pixels * pitch);
  for (size_t pixel = 0; pixel < pixels; ++pixel, source += pitch) {
    float* const target = values + first_element(port, pixel);
    for (size_t channel = 0; channel < port->channels; ++channel) {
      uint32_t word = 0;
      for (size_t i = 0; i < width; ++i) word |= (uint32_t)source[channel * width + i] << 8 * i;
      const int32_t scalar = (int32_t)(word << spare_bits) >> spare_bits;
      target[channel * port->inner] = (float)(scalar * step * scale_of(port, channel));
    }
  }
}
