#include "sim/testbench.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "sim/harness/dram_port.h"
#include "sim/harness/verilator/verilate.h"

namespace systola {
namespace {

constexpr int kResetCycles = 8;

/// Feeds the instruction port, as a DMA does from DRAM. It asks far enough ahead that only its first beat is late.
class InstructionSource {
 public:
  InstructionSource(const VerilatedCore& core, int latency_cycles, SharedBandwidth& bandwidth, Stalls stalls)
      : channel_(core, "instruction_t", stalls),
        latency_cycles_(latency_cycles),
        turn_(bandwidth),
        data_(core.pin("instruction_tdata").bytes()),
        last_(core.pin("instruction_tlast")) {}

  int width_bits() const { return 8 * static_cast<int>(data_.size()); }
  size_t pending_bytes() const { return bytes_.size() - taken_; }

  int64_t take_moved_bytes() { return std::exchange(moved_bytes_, 0); }

  void offer(std::span<const uint8_t> bytes, int64_t cycle) {
    if (pending_bytes() == 0) {
      reset();
      first_due_ = cycle + latency_cycles_;
    }
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  void drive(int64_t cycle) {
    const bool is_due = pending_bytes() >= data_.size() && first_due_ <= cycle;
    if (!channel_.drive(is_due && turn_.has_come(cycle, static_cast<int>(data_.size())))) return;
    std::copy_n(&bytes_[taken_], data_.size(), data_.begin());
    last_.set(static_cast<int>(pending_bytes() == data_.size()));
  }

  bool sample() {
    if (!channel_.gives_beat()) return false;
    turn_.end();
    taken_ += data_.size();
    moved_bytes_ += std::ssize(data_);
    return true;
  }

  void reset() {
    channel_.reset();
    turn_.end();
    bytes_.clear();
    taken_ = 0;
  }

 private:
  Sender channel_;
  int latency_cycles_;
  Turn turn_;
  std::span<uint8_t> data_;
  Pin last_;
  Bytes bytes_;
  size_t taken_ = 0;
  int64_t first_due_ = 0;
  int64_t moved_bytes_ = 0;
};

/// Collects the status or the sample stream, if the top has it.
class WordSink {
 public:
  WordSink(const VerilatedCore& core, const std::string& prefix, Stalls stalls) {
    if (!core.has_pin(prefix + "data")) return;
    channel_.emplace(core, prefix, std::vector<std::string>{"data", "last"}, stalls);
    data_ = core.pin(prefix + "data").bytes();
    last_ = core.pin(prefix + "last");
  }

  void drive() {
    if (channel_) channel_->drive(true);
  }

  void sample() {
    if (channel_ && channel_->takes_beat()) words_.push_back({Bytes(data_.begin(), data_.end()), last_.is_high()});
  }

  void reset() {
    if (channel_) channel_->reset();
  }

  std::vector<StreamWord> take() { return std::exchange(words_, {}); }

 private:
  std::optional<Receiver> channel_;
  std::span<uint8_t> data_;
  Pin last_;
  std::vector<StreamWord> words_;
};

std::filesystem::path build_library(const Architecture& arch, const TestbenchOptions& options) {
  RtlOptions rtl = options.rtl;
  rtl.axi_width_bits = options.bus.axi_width_bits;
  const VerilogDesign design = options.verilog.empty() ? our_design(arch, rtl) : read_design(options.verilog);
  return verilate(design, !options.waveform.empty(), options.announce);
}

}  // namespace

struct Testbench::Parts {
  Parts(const Architecture& arch, const TestbenchOptions& options, BusMemory& memory)
      : core(build_library(arch, options), options.verilog.empty(), options.waveform),
        stalls(options.stall_seed),
        system(Target(arch, options.bus).memory),
        bandwidth(system.bytes_per_cycle),
        // Only a board's instructions start in DRAM.
        instructions(core, options.bus.board != nullptr ? system.read_latency_cycles : 0, bandwidth, stalls.fork()),
        ports(connect_ports(memory)),
        status(core, "status_t", stalls.fork()),
        samples(core, "sample_t", stalls.fork()),
        bus{instructions.width_bits(), options.bus.dram_latency_cycles, options.bus.board, options.bus.clock_mhz},
        trace_pin(core.has_pin("trace") ? core.pin("trace") : Pin()) {}

  std::deque<DramPort> connect_ports(BusMemory& memory) {
    std::deque<DramPort> made;
    for (int port = 0; port < system.ports; ++port) {
      made.emplace_back(core, fmt::format("m_axi_dram{}_", port), memory, system, bandwidth, stalls.fork());
    }
    return made;
  }

  void drive() {
    instructions.drive(cycle);
    for (DramPort& port : ports) port.drive(cycle);
    status.drive();
    samples.drive();
    core.settle(false);
  }

  void sample() {
    bool moved = instructions.sample();
    for (DramPort& port : ports) moved = port.sample(cycle) || moved;
    status.sample();
    samples.sample();
    if (trace_pin.address != nullptr) trace = Trace{trace_pin.get()};
    quiet_cycles = moved ? 0 : quiet_cycles + 1;
  }

  VerilatedCore core;
  Stalls stalls;
  MemorySystem system;
  SharedBandwidth bandwidth;
  InstructionSource instructions;
  std::deque<DramPort> ports;
  WordSink status;
  WordSink samples;
  Bus bus;
  Pin trace_pin;
  std::optional<Trace> trace;
  int64_t cycle = 0;
  int64_t quiet_cycles = 0;
};

Testbench::Testbench(const Architecture& arch, const TestbenchOptions& options, BusMemory& memory)
    : parts_(std::make_unique<Parts>(arch, options, memory)) {
  reset();
}

Testbench::~Testbench() = default;

const Bus& Testbench::bus() const { return parts_->bus; }

void Testbench::offer(std::span<const uint8_t> bytes) {
  parts_->instructions.offer(bytes, parts_->cycle);
  parts_->quiet_cycles = 0;
}

int64_t Testbench::pending_bytes() const { return static_cast<int64_t>(parts_->instructions.pending_bytes()); }

void Testbench::step(int64_t cycles) {
  Parts& parts = *parts_;
  for (const int64_t end = parts.cycle + cycles; parts.cycle < end; ++parts.cycle) {
    parts.drive();
    parts.sample();
    parts.core.settle(true);
  }
}

void Testbench::reset() {
  Parts& parts = *parts_;
  parts.instructions.reset();
  for (DramPort& port : parts.ports) port.reset();
  parts.status.reset();
  parts.samples.reset();
  parts.trace.reset();
  const Pin active_low = parts.core.pin("reset");
  active_low.set(0);
  for (int i = 0; i < kResetCycles; ++i) {
    parts.drive();
    parts.core.settle(true);
  }
  active_low.set(1);
}

int64_t Testbench::cycles() const { return parts_->cycle; }

int64_t Testbench::quiet_cycles() const { return parts_->quiet_cycles; }

Traffic Testbench::take_traffic() {
  Traffic traffic{.instruction_bytes = parts_->instructions.take_moved_bytes()};
  for (DramPort& port : parts_->ports) traffic.data_bytes += port.take_moved_bytes();
  return traffic;
}

std::optional<Trace> Testbench::trace() const { return parts_->trace; }

std::vector<StreamWord> Testbench::take_status() { return parts_->status.take(); }

std::vector<StreamWord> Testbench::take_samples() { return parts_->samples.take(); }

void Testbench::fail(const std::string& fault) const { parts_->core.fail(fault); }

}  // namespace systola
