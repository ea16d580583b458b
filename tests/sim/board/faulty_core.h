#pragma once

#include <functional>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// What is wrong with a core.
struct CoreFault {
  /// The instructions that it affects.
  std::function<bool(const Instruction&)> strikes = [](const Instruction&) { return false; };
  bool hangs = false;
  /// Changes the instruction before it runs.
  std::function<void(Instruction&)> misreads;
  /// Changes the `index`th vector that the instruction reads from local memory or writes there.
  std::function<void(int64_t index, std::vector<Scalar>& lanes)> corrupts;
};

/// The emulator's machine as the core of a simulated board. It stops at an illegal instruction.
CoreMaker faulty_core(const Architecture& arch, const CoreFault& fault = {});

}  // namespace systola
