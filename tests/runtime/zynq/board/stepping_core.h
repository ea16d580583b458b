#pragma once

#include <array>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "tests/runtime/zynq/board/simulated_board.h"

namespace systola {

/// A stand-in for a core that runs one instruction after another. It deals with NoOp and Configure itself. Of
/// an 8-bit core's other instructions it knows those that drivers send, and stops at the rest.
class SteppingCore : public BoardCore {
 public:
  explicit SteppingCore(const Architecture& arch);

  void offer(std::span<const uint8_t> bytes) final { stream_.insert(stream_.end(), bytes.begin(), bytes.end()); }
  bool has_taken_all() const final { return stream_.size() - taken_ < instruction_bytes_; }
  void advance() final;

 protected:
  /// False if the core hangs on it.
  virtual bool execute(const Instruction& instruction) = 0;

  const Architecture& arch() const { return arch_; }
  uint32_t physical_address(Memory bank, int64_t vector) const;

 private:
  Architecture arch_;
  size_t instruction_bytes_;
  Bytes stream_;
  size_t taken_ = 0;
  std::array<uint32_t, 16> registers_{};
};

}  // namespace systola
