#pragma once

#include "sim/testbench.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// The Verilated core, for a simulated board.
CoreMaker rtl_core(const Architecture& arch, const TestbenchOptions& options = {});

}  // namespace systola
