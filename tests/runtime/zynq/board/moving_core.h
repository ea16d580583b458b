#pragma once

#include "arch/architecture.h"
#include "runtime/zynq/handshake.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// A stand-in for a core that needs no Verilator. It moves data, configures, identifies itself unless it is Tensil's,
/// and increments. It skips other instructions, but hangs on a MatMul of zeros.
CoreMaker moving_core(const Architecture& arch, CoreKind kind = CoreKind::Systola);

}  // namespace systola
