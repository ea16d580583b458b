#pragma once

#include <cstdint>

#include "arch/architecture.h"
#include "tests/sim/random_program.h"

namespace systola {

/// A legal program for the 8-bit core. It fills a window of each memory, runs random instructions inside those windows,
/// which are often so small that most instructions depend on their neighbours, and copies all its state to its output.
RandomCase random_int8_case(const Architecture& arch, uint64_t seed);

}  // namespace systola
