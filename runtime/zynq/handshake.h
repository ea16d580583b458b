#pragma once

#include <memory>
#include <span>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "runtime/loader/core_tables.h"
#include "runtime/loader/driver_program.h"
#include "runtime/zynq/axi_dma.h"
#include "runtime/zynq/window.h"

namespace systola {

enum class CoreKind : uint8_t { Systola, Tensil };

/// Finds out whether the loaded bitstream has a given architecture, as systola_handshake.h describes.
class Handshake {
 public:
  Handshake(AxiDma& dma, ContiguousMemory& memory, const Architecture& arch, Seconds timeout);

  /// Refuses a bitstream of another architecture, with what differs. Overwrites some of the on-chip memories.
  CoreKind check();

  size_t allocated_bytes() const { return scratch_.allocated_bytes(); }

  /// Sends a few instructions as systola_greet does, and says whether the core took them.
  bool greet(const Program& body);
  /// Where their banks lie.
  Window& scratch() { return scratch_; }

 private:
  AxiDma* dma_;
  Architecture arch_;
  uint64_t timeout_us_;
  std::unique_ptr<CoreTables> tables_;
  Window scratch_;
};

}  // namespace systola
