#pragma once

#include "cli/support/options.h"
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/zynq_device.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {

/// How a command reaches the board that it runs on.
struct ZynqCommandOptions {
  void declare(Options& options) {
    options.add(
        "--dma-address", "ADDRESS",
        "Where the AXI DMA's registers are; the default is 0x40400000 on Zynq-7000 and 0xA0000000 on UltraScale+",
        [this](const std::string& value) {
          const std::optional<int64_t> address = parse_integer(value);
          if (!address || *address < 0) refuse("\"{}\" is no address, such as 0x40400000", printable(value));
          host.dma_address = *address;
        });
    options.text("--memory", "xrt|NAME", host.memory,
                 "Where contiguous memory comes from: XRT, or the u-dma-buf of this name; the default is XRT if it is "
                 "installed, or else udmabuf0");
    options.real("--timeout", "SECONDS", device.timeout_seconds, 0.001, 86400,
                 "How long the core may go without progress; the default follows from the program");
    options.path("--system-root", "DIR", host.root, "Where the board's /dev, /sys and /usr/lib are; the default is /");
  }

  LinuxOptions host;
  ZynqOptions device;
};

}  // namespace systola
