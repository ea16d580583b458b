#include "tests/sim/board/rtl/rtl_core.h"

#include <cstdlib>

namespace systola {
namespace {

class RtlCore final : public BoardCore {
 public:
  RtlCore(const Architecture& arch, const TestbenchOptions& options, BusMemory& dram)
      : testbench_(arch, options, dram) {}

  void offer(std::span<const uint8_t> bytes) override { testbench_.offer(bytes); }
  bool has_taken_all() const override { return testbench_.pending_bytes() == 0; }

  /// The driver's patience is a number of polls, so a poll lasts long while the core is taking instructions.
  void advance() override {
    constexpr int64_t kSliceCycles = 256;
    constexpr int64_t kLongestInstructionCycles = 10'000;
    for (int slice = 0; slice < 1000; ++slice) {
      testbench_.step(kSliceCycles);
      if (has_taken_all() || testbench_.quiet_cycles() > kLongestInstructionCycles) return;
    }
  }

 private:
  Testbench testbench_;
};

}  // namespace

CoreMaker rtl_core(const Architecture& arch, const TestbenchOptions& options) {
  return [arch, options](BusMemory& dram) { return std::make_unique<RtlCore>(arch, options, dram); };
}

CoreMaker pynq_core() {
  const char* const verilog = std::getenv("SYSTOLA_BOARD_VERILOG");
  return rtl_core({}, {.verilog = verilog != nullptr ? verilog : ""});
}

}  // namespace systola
