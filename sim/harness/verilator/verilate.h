#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "sim/harness/verilator/design.h"

namespace systola {

/// The shared library that simulates `design` behind the interface of shim.h, built on first use.
std::filesystem::path verilate(const VerilogDesign& design, bool with_waveform,
                               const std::function<void(const std::string&)>& announce);

}  // namespace systola
