#pragma once

#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "compiler/options.h"

namespace systola {

/// What the architecture asks for that no program can use and, when compiling for Tensil's hardware, what about the
/// artifacts would stop Tensil's drivers.
std::vector<std::string> driver_notes(const Artifacts& artifacts, Tune tune);

}  // namespace systola
