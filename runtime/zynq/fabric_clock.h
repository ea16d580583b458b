#pragma once

#include <filesystem>

#include "arch/zynq.h"
#include "runtime/driver/systola_clock.h"

namespace systola {

/// Reads the processing system's own registers from `root`/dev/mem. The kernel's figure would not do, since PYNQ sets
/// the dividers behind its back. A system that hides those registers gives an unknown clock.
SystolaFabricClock read_fabric_clock(const std::filesystem::path& root, ZynqFamily family);

}  // namespace systola
