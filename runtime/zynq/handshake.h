#pragma once

#include <span>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "runtime/zynq/axi_dma.h"
#include "runtime/zynq/window.h"

namespace systola {

/// Modifiable but not bufferable: a write is answered once it is in memory, which the probe relies on.
constexpr uint8_t kAxiCacheBits = 0b0010;

enum class CoreKind : uint8_t { Systola, Tensil };

/// Finds out whether the loaded bitstream has a given architecture, before any program is sent to it.
///
/// A core that misreads an instruction can overwrite any of the system's memory. So the only write ever asked for here
/// has operands of all zeros, which every layout of the fields reads alike, and it is first placed in the stream where
/// a core with another size of instruction does not find its opcode.
class Handshake {
 public:
  Handshake(AxiDma& dma, ContiguousMemory& memory, const Architecture& arch, Seconds timeout);

  /// Refuses a bitstream of another architecture, with what differs. Overwrites some of the on-chip memories.
  CoreKind check();

  size_t allocated_bytes() const { return scratch_.allocated_bytes(); }

 private:
  void greet();
  void check_identity();
  void check_tensil_core();

  /// Runs `body`, and gives what it leaves in local vector 0.
  Bytes ask(Program body);
  /// Sends the stream, and gives what the core has written when `answer_bytes_` have come or the time is up.
  Bytes exchange(std::span<const uint8_t> stream);
  Bytes vector_of(double value) const;

  AxiDma* dma_;
  Architecture arch_;
  Seconds timeout_;
  Window scratch_;
  size_t answer_bytes_ = 0;
};

}  // namespace systola
