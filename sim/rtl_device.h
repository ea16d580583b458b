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
  /// Called in every cycle of a run, on a core that has a trace. Runs count from 0 at `load`.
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

  /// For each run since `load`, from the first instruction offered until the probe's write landed.
  const std::vector<int64_t>& run_cycles() const { return run_cycles_; }

  /// The one asked for until a model is loaded, and then as wide as the ports of the Verilog.
  const Bus& bus() const { return testbench_ ? testbench_->bus() : options_.testbench.bus; }

 private:
  class Banks;

  int64_t run(const Bytes& stream, bool is_observed);

  RtlDeviceOptions options_;
  Artifacts model_;  ///< without its program and constants
  Bytes stream_;
  std::unique_ptr<Banks> banks_;
  std::unique_ptr<Testbench> testbench_;
  bool is_running_ = false;  ///< still set after a run that failed, so that the next begins with a reset
  std::vector<Bytes> outputs_;
  std::vector<int64_t> run_cycles_;
};

}  // namespace systola
