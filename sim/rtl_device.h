#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/device.h"
#include "sim/testbench.h"

namespace systola {

struct RtlDeviceOptions {
  TestbenchOptions testbench;
  /// Called every few thousand cycles of a run, with the share of its work that the core has taken, and with 1 at its
  /// end.
  std::function<void(int64_t cycles, double share)> progress;
  /// Called in every cycle of a run, on a core that has a trace. Each program's runs count from 0 at `load`.
  std::function<void(int64_t run, Trace)> trace;
};

/// Runs programs on the RTL, through its AXI ports alone and as a board's driver would.
class RtlDevice : public Device {
 public:
  explicit RtlDevice(RtlDeviceOptions options = {});
  ~RtlDevice() override;

  /// Keeps the core, and what its memories hold, if the architecture is that of the last model.
  void load(const Artifacts& artifacts) override;
  void start(const std::vector<Bytes>& inputs) override;
  /// The simulation happens here. A hang or a halt is reported with the instruction that it stopped at.
  std::vector<Bytes> finish() override;

  bool select(size_t program) override;

  /// For each run of the model since `load`, from the first instruction offered until the probe's write landed, summed
  /// over its programs.
  const std::vector<int64_t>& run_cycles() const { return run_cycles_; }

  struct ProgramCost {
    int64_t cycles = 0;
    Traffic traffic;
  };

  /// Of each program's first run.
  std::vector<ProgramCost> program_costs() const;

  /// The one asked for until a model is loaded, and then as wide as the ports of the Verilog.
  const Bus& bus() const { return testbench_ ? testbench_->bus() : options_.testbench.bus; }

 private:
  class Banks;

  struct LoadedProgram {
    Bytes stream;
    int64_t first_instruction = 0;
    std::vector<Region> inputs;
    std::vector<Region> outputs;
    int64_t runs = 0;
    ProgramCost cost;
  };

  ProgramCost run(const LoadedProgram& program, bool is_observed);

  RtlDeviceOptions options_;
  Artifacts model_;  ///< without its program and constants
  std::vector<LoadedProgram> programs_;
  size_t selected_ = 0;
  std::unique_ptr<Banks> banks_;
  std::unique_ptr<Testbench> testbench_;
  bool is_running_ = false;  ///< still set after a run that failed, so that the next begins with a reset
  std::vector<Bytes> outputs_;
  std::vector<int64_t> run_cycles_;
};

}  // namespace systola
