#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "arch/isa/timing.h"
#include "rtl/generator.h"
#include "rtl/trace.h"
#include "sim/bus_memory.h"

namespace systola {

struct TestbenchOptions {
  Bus bus;
  /// For our core. Its AXI width is ignored in favour of the bus's.
  RtlOptions rtl;
  /// A folder of Verilog to simulate in place of our core. The bus is then as wide as its top's ports.
  std::filesystem::path verilog;
  /// An FST file to write.
  std::filesystem::path waveform;
  /// Stalls every channel and varies the latency at random.
  std::optional<uint64_t> stall_seed;
  /// Told of anything that takes long, such as building the simulator.
  std::function<void(const std::string&)> announce;
};

/// A beat of the status or the sample stream.
struct StreamWord {
  Bytes data;
  bool last = false;
};

/// The RTL under Verilator with a model of the bus at each of its ports, and no driver.
///
/// A broken AXI rule or a failed assertion is an InternalError, or a UserError in the user's own Verilog.
class Testbench {
 public:
  /// Builds the simulator unless it is cached, and resets the core. `memory` must outlive the testbench.
  Testbench(const Architecture& arch, const TestbenchOptions& options, BusMemory& memory);
  ~Testbench();

  const Bus& bus() const;

  /// Appends to the instruction stream. A last partial beat waits for more.
  void offer(std::span<const uint8_t> bytes);
  /// Offered, and not yet taken by the core.
  int64_t pending_bytes() const;

  void step(int64_t cycles = 1);

  /// Resets the core and the bus: pending instructions and bursts under way are lost.
  void reset();

  /// Of `step`, since construction.
  int64_t cycles() const;
  /// Since a beat last moved on the instruction stream or a DRAM port.
  int64_t quiet_cycles() const;

  /// Since the last call.
  Traffic take_traffic();

  /// In the last cycle stepped. Only our core has one.
  std::optional<Trace> trace() const;

  /// The words that have arrived since the last call.
  std::vector<StreamWord> take_status();
  std::vector<StreamWord> take_samples();

  /// Reports a fault of the hardware that the caller has found, in the same way.
  [[noreturn]] void fail(const std::string& fault) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace systola
