#pragma once

#include <string>

#include "rtl/generator.h"

namespace systola {

/// A Verilog-2001 module that puts the core behind Tensil's ports. `name` is a legal identifier.
std::string top_module(const std::string& name, const Architecture& arch, const RtlOptions& options);

}  // namespace systola
