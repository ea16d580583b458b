#pragma once

// A bitstream does not set its clock: the processing system makes it, from dividers that software sets. So the block
// design records the frequency at which timing closed, and the driver compares the two.

#include "systola_platform.h"
#include "systola_status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The record is a word at this offset from the DMA's registers. A design without one gives the DMA all 64 KiB, of
/// which it decodes the low ten bits, so there the read is harmless and finds the DMA's control register.
#define SYSTOLA_CLOCK_RECORD_OFFSET 0x8000
/// The record is this plus the frequency in kHz.
#define SYSTOLA_CLOCK_RECORD_MARK 0x53000000
/// With this bit in the record, an MMCM makes the clock of the core and the DMA, from an input that is meant to have
/// this frequency. A second word then holds the lowest clock that it can make, in kHz, and whether it is locked.
#define SYSTOLA_CLOCK_HAS_MMCM 0x00800000
#define SYSTOLA_MMCM_INPUT_MHZ 100
#define SYSTOLA_MMCM_RECORD_OFFSET 0x8008
#define SYSTOLA_MMCM_IS_LOCKED 0x01000000

/// The core's clock, in kHz, with 0 for unknown.
struct SystolaClock {
  uint32_t actual_khz;
  uint32_t closed_khz;  ///< read only if the actual frequency is known
  uint32_t lowest_khz;  ///< likewise, and only if there is an MMCM
};

bool systola_is_clock_record(uint32_t word);

/// A slower clock than the record's is safe, as far as an MMCM can follow it. This must come before any access to the
/// DMA, which hangs the processor while an MMCM is not locked.
enum SystolaStatus systola_check_clock(const struct SystolaPlatform* platform, struct SystolaClock* clock);

/// Whether the MMCM that the check has found is not locked now.
bool systola_lacks_lock(const struct SystolaPlatform* platform, const struct SystolaClock* clock);

/// Whether one frequency is above another by more than the rounding of either.
bool systola_is_faster(uint32_t khz, uint32_t other_khz);

/// The fabric's first clock, as the processing system's registers have it.
struct SystolaFabricClock {
  uint32_t khz;  ///< 0 if the registers do not tell
  bool is_stopped;
};

/// Where those registers are, and the frequencies of the boards' oscillators.
#define SYSTOLA_ZYNQ7000_CLOCK_REGISTERS 0xF8000000u
#define SYSTOLA_ZYNQ7000_OSCILLATOR_HZ 50000000u
#define SYSTOLA_ULTRASCALE_CLOCK_REGISTERS 0xFF5E0000u
#define SYSTOLA_ULTRASCALE_OSCILLATOR_HZ 33333333u

struct SystolaFabricClock systola_zynq7000_clock(const volatile uint32_t* registers, uint32_t oscillator_hz);
struct SystolaFabricClock systola_ultrascale_clock(const volatile uint32_t* registers, uint32_t oscillator_hz);

#ifdef __cplusplus
}
#endif
