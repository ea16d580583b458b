#pragma once

#include <array>

#include "arch/architecture.h"

namespace systola {

/// For messages and tables.
inline const char* memory_name(Memory memory) {
  constexpr std::array kNames = {"local memory", "accumulator memory", "DRAM0", "DRAM1"};
  return kNames.at(static_cast<size_t>(memory));
}

}  // namespace systola
