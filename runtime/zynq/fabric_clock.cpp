#include "runtime/zynq/fabric_clock.h"

#include <fcntl.h>

#include "runtime/zynq/bus_errors.h"
#include "runtime/zynq/linux_files.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kRegisterBytes = 4096;

struct ClockGenerator {
  uint64_t address;
  const char* oscillator;  ///< as the kernel names it
  uint32_t usual_hz;
  SystolaFabricClock (*read)(const volatile uint32_t* registers, uint32_t oscillator_hz);
};

constexpr ClockGenerator kZynq7000{SYSTOLA_ZYNQ7000_CLOCK_REGISTERS, "ps_clk", SYSTOLA_ZYNQ7000_OSCILLATOR_HZ,
                                   systola_zynq7000_clock};
constexpr ClockGenerator kUltraScale{SYSTOLA_ULTRASCALE_CLOCK_REGISTERS, "pss_ref_clk",
                                     SYSTOLA_ULTRASCALE_OSCILLATOR_HZ, systola_ultrascale_clock};

/// The kernel tells it if debugfs is mounted.
uint32_t oscillator_hz(const std::filesystem::path& root, const ClockGenerator& generator) {
  const std::filesystem::path rate = root / "sys/kernel/debug/clk" / generator.oscillator / "clk_rate";
  if (!is_present(rate)) return generator.usual_hz;
  return static_cast<uint32_t>(parse_integer(DeviceFile(rate, O_RDONLY).read_line()).value_or(0));
}

}  // namespace

SystolaFabricClock read_fabric_clock(const std::filesystem::path& root, ZynqFamily family) try {
  const ClockGenerator& generator = family == ZynqFamily::Zynq7000 ? kZynq7000 : kUltraScale;
  const uint32_t hz = oscillator_hz(root, generator);
  DeviceFile memory(root / "dev/mem", O_RDWR | O_SYNC);
  const auto* registers = reinterpret_cast<volatile uint32_t*>(memory.map(generator.address, kRegisterBytes).data());
  SystolaFabricClock clock{};
  survives_bus_errors([&] { clock = generator.read(registers, hz); });
  return clock;
} catch (const UserError&) {
  return {};
}

}  // namespace systola
