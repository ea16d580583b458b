#pragma once

#include "arch/architecture.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// Each library that is built from board_library.cpp defines this.
CoreMaker core_under_python(const Architecture& arch);

}  // namespace systola
