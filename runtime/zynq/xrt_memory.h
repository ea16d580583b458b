#pragma once

#include <filesystem>
#include <memory>

#include "runtime/zynq/host.h"

namespace systola {

/// Cached buffers from XRT, which PYNQ images have. `library` is libxrt_coreutil.so; it is opened here, so that
/// building needs no XRT.
std::unique_ptr<ContiguousMemory> open_xrt_memory(const std::filesystem::path& library);

}  // namespace systola
