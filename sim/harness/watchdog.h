#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/artifacts.h"
#include "arch/layer_map.h"
#include "sim/testbench.h"

namespace systola {

/// Follows one run, to tell how far it has come and to report a core that has halted or hung.
class Watchdog {
 public:
  /// `stream` is all that the driver offers for the program that begins at `first_instruction` of `model`, whose own
  /// program and constants are not read. The stream must outlive the watchdog.
  Watchdog(const Testbench& testbench, const Bytes& stream, int64_t first_instruction, const Artifacts& model);

  /// After each cycle.
  void check();

  /// From 0 to 1.
  double share_done() const;

 private:
  void add(Unit unit, int64_t cycles);
  int64_t instructions_taken() const;
  /// The first instruction that the trace has not shown to retire.
  int64_t oldest_unfinished() const;
  [[noreturn]] void report(const char* what) const;

  const Testbench& testbench_;
  Architecture arch_;
  std::span<const uint8_t> stream_;
  std::vector<Unit> units_;  ///< of each instruction, in the trace
  int64_t first_instruction_;
  LayerMap layers_;
  int64_t instruction_bytes_;
  std::vector<int64_t> work_before_;  ///< for each instruction, a generous count of the cycles of those before it
  std::array<int64_t, kUnitCount> retired_{};
};

}  // namespace systola
