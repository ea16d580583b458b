#pragma once

#include <string>

#include "arch/artifacts.h"

namespace systola {

/// A compiled model's tensors, size, memory and estimated speed. Both functions expect metadata.
std::string print_summary(const Artifacts& artifacts, double clock_mhz);

/// Each layer's operators, multiply-accumulates, estimated cycles and memory.
std::string print_layers(const Artifacts& artifacts);

}  // namespace systola
