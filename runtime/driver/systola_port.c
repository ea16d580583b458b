#include "systola_port.h"

/// Two digits spell a number of 256ths, which lies this far below the 16-bit word whose bytes they nearly are.
enum { kWordBias = 128 };

/// Where a port's numbers lie, in bytes.
struct Layout {
  size_t pixels;
  size_t scalar_bytes;
  size_t pixel_step;
  size_t block_step;
  size_t digit_step;
  size_t size_bytes;
};

static struct Layout layout_of(const struct SystolaCore* core, const struct SystolaPort* port) {
  const size_t pixels = port->outer * port->inner;
  const size_t vector = core->vector_bytes;
  const size_t blocks = (port->channels + core->lanes - 1) / core->lanes;
  const size_t plane = pixels * vector;
  if (port->digits == 0)
    return (struct Layout){pixels, vector / core->lanes, blocks * vector, vector, 0, blocks * plane};
  return (struct Layout){pixels, 1, vector, port->digits * plane, plane, blocks * port->digits * plane};
}

/// The index in the tensor of a pixel's channel 0. Its other channels are `inner` apart.
static size_t first_element(const struct SystolaPort* port, size_t pixel) {
  return pixel / port->inner * port->channels * port->inner + pixel % port->inner;
}

static double scale_of(const struct SystolaPort* port, size_t channel) {
  return port->scales ? (double)port->scales[channel] : 1.0;
}

static int zero_point_of(const struct SystolaPort* port, size_t block) {
  return port->zero_points ? port->zero_points[block] : 0;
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

static void store(const struct SystolaCore* core, const struct SystolaPort* port, const struct Layout* layout,
                  double stored, uint8_t* target, size_t* saturated) {
  if (port->digits == 2) {
    const uint32_t word = (uint32_t)to_scalar(stored * 256 + kWordBias, 16, saturated);
    target[0] = (uint8_t)(word >> 8);
    target[layout->digit_step] = (uint8_t)(word - kWordBias);
    return;
  }
  const int32_t scalar = to_scalar(stored * (1 << core->fraction_bits), core->scalar_bits, saturated);
  const uint32_t word = (uint32_t)scalar & UINT32_MAX >> (32 - core->scalar_bits);
  for (size_t i = 0; i < layout->scalar_bytes; ++i) target[i] = (uint8_t)(word >> 8 * i);
}

static double load(const struct SystolaCore* core, const struct SystolaPort* port, const struct Layout* layout,
                   const uint8_t* source) {
  if (port->digits == 2) return (int8_t)source[0] + (int8_t)source[layout->digit_step] / 256.0;
  const int spare_bits = 32 - core->scalar_bits;
  uint32_t word = 0;
  for (size_t i = 0; i < layout->scalar_bytes; ++i) word |= (uint32_t)source[i] << 8 * i;
  return (double)((int32_t)(word << spare_bits) >> spare_bits) / (1 << core->fraction_bits);
}

enum SystolaStatus systola_pack(const struct SystolaCore* core, const struct SystolaPort* port, const float* values,
                                const struct SystolaBuffer* dram0, size_t* saturated) {
  const struct Layout layout = layout_of(core, port);
  uint8_t* const first = dram0->bytes + port->offset_bytes;
  enum SystolaStatus status = SYSTOLA_OK;
  __builtin_memset(first, 0, layout.size_bytes);
  for (size_t block = 0; block * core->lanes < port->channels; ++block) {
    const int zero_point = zero_point_of(port, block);
    // Lanes without a channel must stand for zero.
    if (zero_point != 0) __builtin_memset(first + block * layout.block_step, zero_point, layout.digit_step);
    for (size_t pixel = 0; pixel < layout.pixels; ++pixel) {
      const float* const source = values + first_element(port, pixel);
      uint8_t* const target = first + block * layout.block_step + pixel * layout.pixel_step;
      for (size_t lane = 0, channel = block * core->lanes; lane < core->lanes && channel < port->channels;
           ++lane, ++channel) {
        const double value = source[channel * port->inner];
        if (__builtin_isnan(value)) {
          status = SYSTOLA_NOT_A_NUMBER;
          continue;
        }
        store(core, port, &layout, value / scale_of(port, channel) + zero_point, target + lane * layout.scalar_bytes,
              saturated);
      }
    }
  }
  systola_flush(dram0, port->offset_bytes, layout.size_bytes);
  return status;
}

void systola_unpack(const struct SystolaCore* core, const struct SystolaPort* port, const struct SystolaBuffer* dram0,
                    float* values) {
  const struct Layout layout = layout_of(core, port);
  const uint8_t* const first = systola_read(dram0, port->offset_bytes, layout.size_bytes);
  for (size_t block = 0; block * core->lanes < port->channels; ++block) {
    const int zero_point = zero_point_of(port, block);
    for (size_t pixel = 0; pixel < layout.pixels; ++pixel) {
      float* const target = values + first_element(port, pixel);
      const uint8_t* const source = first + block * layout.block_step + pixel * layout.pixel_step;
      for (size_t lane = 0, channel = block * core->lanes; lane < core->lanes && channel < port->channels;
           ++lane, ++channel) {
        const double stored = load(core, port, &layout, source + lane * layout.scalar_bytes);
        target[channel * port->inner] = (float)((stored - zero_point) * scale_of(port, channel));
      }
    }
  }
}
