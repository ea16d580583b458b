#include "systola_clock.h"

enum { kMarkShift = 24, kKhzMask = SYSTOLA_CLOCK_HAS_MMCM - 1 };
/// A hundred times what the data sheets allow an MMCM.
enum { kLockTimeoutUs = 10000 };

bool systola_is_clock_record(uint32_t word) { return (word ^ SYSTOLA_CLOCK_RECORD_MARK) >> kMarkShift == 0; }

enum SystolaStatus systola_check_clock(const struct SystolaPlatform* platform, struct SystolaClock* clock) {
  *clock = (struct SystolaClock){.actual_khz = platform->clock_khz ? platform->clock_khz(platform->context) : 0};
  if (clock->actual_khz == 0) return SYSTOLA_OK;
  const uint32_t record = platform->read_register(platform->context, SYSTOLA_CLOCK_RECORD_OFFSET);
  if (!systola_is_clock_record(record)) return SYSTOLA_OK;
  clock->closed_khz = record & kKhzMask;
  if ((record & SYSTOLA_CLOCK_HAS_MMCM) != 0) {
    clock->actual_khz = (uint32_t)((uint64_t)clock->actual_khz * clock->closed_khz / (1000 * SYSTOLA_MMCM_INPUT_MHZ));
    clock->lowest_khz = platform->read_register(platform->context, SYSTOLA_MMCM_RECORD_OFFSET) & kKhzMask;
  }
  if (systola_is_faster(clock->actual_khz, clock->closed_khz)) return SYSTOLA_CLOCK_TOO_FAST;
  if (systola_is_faster(clock->lowest_khz, clock->actual_khz)) return SYSTOLA_CLOCK_TOO_SLOW;
  struct SystolaWait wait = {.timeout_us = kLockTimeoutUs};
  while (systola_lacks_lock(platform, clock)) {
    if (!systola_keep_waiting(&wait, platform)) return SYSTOLA_CLOCK_NOT_LOCKED;
  }
  return SYSTOLA_OK;
}

bool systola_lacks_lock(const struct SystolaPlatform* platform, const struct SystolaClock* clock) {
  return clock->lowest_khz != 0 &&
         (platform->read_register(platform->context, SYSTOLA_MMCM_RECORD_OFFSET) & SYSTOLA_MMCM_IS_LOCKED) == 0;
}

bool systola_is_faster(uint32_t khz, uint32_t other_khz) { return khz > other_khz + other_khz / 1000; }

static uint32_t field(uint32_t word, int first_bit, int bits) { return word >> first_bit & ((1u << bits) - 1); }

static struct SystolaFabricClock divided(uint32_t oscillator_hz, uint32_t multiplier, uint32_t divisor,
                                         bool is_stopped) {
  if (multiplier == 0 || divisor == 0) return (struct SystolaFabricClock){0};
  const uint64_t hz = (uint64_t)oscillator_hz * multiplier / divisor;
  return (struct SystolaFabricClock){(uint32_t)((hz + 500) / 1000), is_stopped};
}

struct SystolaFabricClock systola_zynq7000_clock(const volatile uint32_t* registers, uint32_t oscillator_hz) {
  enum { kArmPll = 0x100 / 4, kDdrPll = 0x104 / 4, kIoPll = 0x108 / 4, kClock = 0x170 / 4, kThrottle = 0x178 / 4 };
  static const int kSources[] = {kIoPll, kIoPll, kArmPll, kDdrPll};
  const uint32_t clock = registers[kClock];
  const uint32_t pll = registers[kSources[field(clock, 4, 2)]];
  // Linux stops a clock that no driver uses by giving its throttle a count.
  const bool is_stopped = field(registers[kThrottle], 0, 1) != 0;
  return divided(oscillator_hz, field(pll, 12, 7), field(clock, 8, 6) * field(clock, 20, 6), is_stopped);
}

struct SystolaFabricClock systola_ultrascale_clock(const volatile uint32_t* registers, uint32_t oscillator_hz) {
  enum { kIoPll = 0x20 / 4, kRpuPll = 0x30 / 4, kClock = 0xC0 / 4, kFromIoPll = 0, kFromRpuPll = 2 };
  const uint32_t clock = registers[kClock];
  const uint32_t source = field(clock, 0, 3);
  const uint32_t pll = registers[source == kFromRpuPll ? kRpuPll : kIoPll];
  const bool is_from_oscillator = field(pll, 22, 1) == 0;
  if ((source != kFromIoPll && source != kFromRpuPll) || !is_from_oscillator) return (struct SystolaFabricClock){0};
  const uint32_t divisor = field(clock, 8, 6) * field(clock, 16, 6) << field(pll, 16, 1);
  return divided(oscillator_hz, field(pll, 8, 7), divisor, field(clock, 24, 1) == 0);
}
