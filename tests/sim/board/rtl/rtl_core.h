#pragma once

#include "sim/testbench.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// The Verilated core, for a simulated board.
CoreMaker rtl_core(const Architecture& arch, const TestbenchOptions& options = {});

/// That of pynqz1. SYSTOLA_BOARD_VERILOG names a folder of Verilog with 64-bit ports, such as Tensil's, to stand in for
/// it.
CoreMaker pynq_core();

}  // namespace systola
