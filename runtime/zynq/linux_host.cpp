#include "runtime/zynq/linux_host.h"

#include <fcntl.h>

#include <atomic>

#include "arch/zynq.h"
#include "runtime/zynq/bus_errors.h"
#include "runtime/zynq/driver_bridge.h"
#include "runtime/zynq/fabric_clock.h"
#include "runtime/zynq/linux_files.h"
#include "runtime/zynq/udmabuf_memory.h"
#include "runtime/zynq/xrt_memory.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRegisterBytes = 4096;
constexpr const char* kManager = "sys/class/fpga_manager/fpga0";

/// The fabric may hold any design, and another at any moment, so every access is guarded.
class MappedRegisters final : public Registers {
 public:
  /// O_SYNC makes the mapping uncached.
  MappedRegisters(const fs::path& root, ZynqFamily family, uint64_t address)
      : root_(root), family_(family), address_(address), file_(root / "dev/mem", O_RDWR | O_SYNC) {
    file_.claim(address, kRegisterBytes);
    words_ =
        reinterpret_cast<volatile uint32_t*>(file_.map(address, SYSTOLA_CLOCK_RECORD_OFFSET + kRegisterBytes).data());
    require_dma_mapped(words_, address);
  }

  uint32_t read(uint32_t offset_bytes) override {
    uint32_t value = 0;
    const bool has_answered = survives_bus_errors([&] { value = words_[offset_bytes / 4]; });
    // A design need not have the record.
    if (!has_answered && offset_bytes != SYSTOLA_CLOCK_RECORD_OFFSET) refuse_bus_error(address_ + offset_bytes);
    return value;
  }

  void write(uint32_t offset_bytes, uint32_t value) override {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!survives_bus_errors([&] { words_[offset_bytes / 4] = value; })) refuse_bus_error(address_ + offset_bytes);
  }

  std::optional<double> clock_mhz() override {
    const uint32_t khz = read_fabric_clock(root_, family_).khz;
    return khz == 0 ? std::nullopt : std::optional(khz / 1e3);
  }

 private:
  fs::path root_;
  ZynqFamily family_;
  uint64_t address_;
  DeviceFile file_;
  volatile uint32_t* words_ = nullptr;
};

/// A Kria boots with a design that only drives its fan. Its device-tree overlay can outlast it, but PYNQ and fpgautil
/// change the manager's flags from those of the boot.
bool holds_kria_boot_design(const fs::path& root) {
  const fs::path flags = root / kManager / "flags";
  return is_present(root / "sys/kernel/config/device-tree/overlays/k26-starter-kits_image_1") && is_present(flags) &&
         DeviceFile(flags, O_RDONLY).read_line() == "100";
}

/// Where nothing in the fabric can answer, not even with an error, an access would hang the processor.
void refuse_silent_fabric(const fs::path& root, ZynqFamily family) {
  if (holds_kria_boot_design(root)) refuse_status(SYSTOLA_NO_DMA, "the fabric still holds k26-starter-kits");
  if (read_fabric_clock(root, family).is_stopped) refuse_status(SYSTOLA_NO_DMA, "the fabric's clock is stopped");
}

ZynqFamily find_loaded_zynq(const fs::path& root) {
  const fs::path manager = root / kManager;
  const std::string name = is_present(manager) ? DeviceFile(manager / "name", O_RDONLY).read_line() : "";
  if (name.find("Zynq") == std::string::npos) {
    refuse("this machine is not a Zynq: it has no Zynq FPGA manager at {}. Without a board, use emulate or simulate",
           manager.string());
  }
  const std::string state = DeviceFile(manager / "state", O_RDONLY).read_line();
  if (state != "operating") {
    refuse(
        "no bitstream is loaded (the FPGA's state is \"{}\"). Load the accelerator's, with PYNQ's Overlay or fpgautil",
        printable(state));
  }
  return name.find("ZynqMP") == std::string::npos ? ZynqFamily::Zynq7000 : ZynqFamily::UltraScale;
}

std::optional<fs::path> find_xrt(const fs::path& root) {
  for (const char* folder :
       {"usr/lib", "usr/lib/aarch64-linux-gnu", "usr/lib/arm-linux-gnueabihf", "opt/xilinx/xrt/lib"}) {
    for (const char* name : {"libxrt_coreutil.so.2", "libxrt_coreutil.so"}) {
      if (is_present(root / folder / name)) return root / folder / name;
    }
  }
  return std::nullopt;
}

std::unique_ptr<ContiguousMemory> open_memory(const LinuxOptions& options) {
  if (options.memory.empty() || options.memory == "xrt") {
    if (const std::optional<fs::path> library = find_xrt(options.root)) return open_xrt_memory(*library);
    if (!options.memory.empty()) refuse("XRT is not installed: /usr/lib has no libxrt_coreutil.so. Use a u-dma-buf");
  }
  const fs::path name = fs::path(options.memory.empty() ? "udmabuf0" : options.memory).filename();
  const fs::path attributes = options.root / "sys/class/u-dma-buf" / name;
  if (!is_present(attributes)) {
    refuse("found no contiguous memory: {}{} is missing. Make it with `modprobe u-dma-buf udmabuf0=SIZE`",
           options.memory.empty() ? "XRT is not installed, and " : "", attributes.string());
  }
  return open_udmabuf_memory(options.root / "dev" / name, attributes);
}

}  // namespace

LinuxHost open_linux_host(const LinuxOptions& options) {
  const ZynqFamily family = find_loaded_zynq(options.root);
  const uint64_t address = options.dma_address.value_or(default_dma_address(family));
  // Anywhere else, the driver's first write would land in RAM or in one of the processor's own devices.
  if (address % kRegisterBytes != 0 || !is_fabric_address(family, address)) {
    refuse(
        "{:#x} is not the start of a page in the fabric's address range. An AXI DMA is usually at {:#x} on this chip",
        address, default_dma_address(family));
  }
  // Whoever gives the address has a design of their own, which may have another clock.
  if (!options.dma_address) refuse_silent_fabric(options.root, family);
  // The wrong design is a likelier fault than any that the memory will show.
  auto registers = std::make_unique<MappedRegisters>(options.root, family, address);
  return {std::move(registers), open_memory(options)};
}

}  // namespace systola
