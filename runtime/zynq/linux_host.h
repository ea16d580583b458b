#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/zynq/host.h"

namespace systola {

struct LinuxOptions {
  /// Of the AXI DMA's registers. The default is where Systola's and Tensil's block designs put them.
  std::optional<uint64_t> dma_address;
  /// "xrt", or the name of a u-dma-buf. The default is XRT if it is installed, or else udmabuf0.
  std::string memory;
  /// Where /dev, /sys and /usr/lib are found.
  std::filesystem::path root = "/";
};

/// The registers and the memory of the Zynq that this program runs on.
struct LinuxHost {
  std::unique_ptr<Registers> registers;
  std::unique_ptr<ContiguousMemory> memory;
};

/// Refuses unless this is a Zynq with a bitstream loaded, since reading an empty fabric hangs the processor. An
/// address that the loaded design lacks is a refusal too, here or at any later access.
LinuxHost open_linux_host(const LinuxOptions& options = {});

}  // namespace systola
