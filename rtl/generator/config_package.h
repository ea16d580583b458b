#pragma once

#include <string>

#include "rtl/generator.h"

namespace systola {

/// The text of systola_config_pkg.sv: the core's parameters, and the encodings that `arch` defines.
std::string config_package(const Architecture& arch, const RtlOptions& options);

/// The same for the 8-bit core, with a packed struct for each kind of instruction.
std::string int8_config_package(const Architecture& arch, const RtlOptions& options);

}  // namespace systola
