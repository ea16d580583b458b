#pragma once

#include <filesystem>
#include <memory>

#include "runtime/zynq/host.h"

namespace systola {

/// Cached buffers cut from one u-dma-buf, such as /dev/udmabuf0 with /sys/class/u-dma-buf/udmabuf0.
std::unique_ptr<ContiguousMemory> open_udmabuf_memory(const std::filesystem::path& device,
                                                      const std::filesystem::path& attributes);

}  // namespace systola
