#include "rtl/generator/top_module.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "arch/artifacts/programs.h"
#include "arch/target.h"
#include "support/text.h"

namespace systola {
namespace {

enum class Role : uint8_t { Input, Output, Ignored, Constant };

struct AxiSignal {
  std::string name;
  int bits;
  Role role;
  int value = 0;
};

/// In the order of Tensil's ports.
std::vector<AxiSignal> axi_signals(int width_bits) {
  using enum Role;
  constexpr int kIdBits = 6;
  constexpr int kIncrementingBurst = 1;
  std::vector<AxiSignal> signals;
  const auto add_address_channel = [&](const std::string& channel) {
    signals.insert(signals.end(), {{channel + "ready", 1, Input},
                                   {channel + "valid", 1, Output},
                                   {channel + "id", kIdBits, Constant},
                                   {channel + "addr", 32, Output},
                                   {channel + "len", 8, Output},
                                   {channel + "size", 3, Constant, ceil_log2(width_bits / 8)},
                                   {channel + "burst", 2, Constant, kIncrementingBurst},
                                   {channel + "lock", 2, Constant},
                                   {channel + "cache", 4, Output},
                                   {channel + "prot", 3, Constant},
                                   {channel + "qos", 4, Constant}});
  };
  add_address_channel("aw");
  signals.insert(signals.end(), {{"wready", 1, Input},
                                 {"wvalid", 1, Output},
                                 {"wid", kIdBits, Constant},
                                 {"wdata", width_bits, Output},
                                 {"wstrb", width_bits / 8, Output},
                                 {"wlast", 1, Output},
                                 {"bready", 1, Constant, 1},
                                 {"bvalid", 1, Input},
                                 {"bid", kIdBits, Ignored},
                                 {"bresp", 2, Input}});
  add_address_channel("ar");
  signals.insert(signals.end(), {{"rready", 1, Output},
                                 {"rvalid", 1, Input},
                                 {"rid", kIdBits, Ignored},
                                 {"rdata", width_bits, Input},
                                 {"rresp", 2, Input},
                                 {"rlast", 1, Input}});
  return signals;
}

std::string wire(int bits, const std::string& name) {
  return bits == 1 ? "wire " + name : fmt::format("wire [{}:0] {}", bits - 1, name);
}

/// Collects the module's ports, its own statements and the connections to the core.
class Top {
 public:
  void input(const std::string& name, int bits) { ports_.push_back("input  " + wire(bits, name)); }
  void output(const std::string& name, int bits) { ports_.push_back("output " + wire(bits, name)); }
  /// Gives the port that was added last a Verilog attribute.
  void annotate(const std::string& attribute) { ports_.back().insert(0, fmt::format("(* {} *)\n  ", attribute)); }
  void connect(const std::string& core_port, const std::string& signal) {
    connections_.push_back(fmt::format(".{}({})", core_port, signal));
  }

  void ignored_input(const std::string& name, int bits) {
    input(name, bits);
    ignored_.push_back(name);
  }

  void constant_output(const std::string& name, int bits, int value) {
    output(name, bits);
    statements_ += fmt::format("  assign {} = {}'d{};\n", name, bits, value);
  }

  /// An output stream of the core, which has ports only if it is wanted.
  void stream(const std::string& name, int bits, bool has_last, bool wanted) {
    const auto add = [&](const std::string& signal, int width) {
      const std::string port = fmt::format("{}{}_t{}", wanted ? "" : "unused_", name, signal);
      if (wanted) output(port, width);
      if (!wanted) statements_ += fmt::format("  {};\n", wire(width, port));
      connect(fmt::format("{}_{}_o", name, signal), port);
    };
    add("data", bits);
    add("valid", 1);
    if (wanted) input(name + "_tready", 1);
    connect(name + "_ready_i", wanted ? name + "_tready" : "1'b1");
    if (has_last) add("last", 1);
    if (!has_last && wanted) constant_output(name + "_tlast", 1, 0);
  }

  std::string text(const std::string& name, const char* core) const {
    return fmt::format(R"(// The Systola core behind Tensil's ports. `reset` is active low. Written by `systola rtl`.
module {} (
`ifdef SYSTOLA_TRACE
  output wire [31:0] trace,
`endif
  {}
);
{}  wire unused_inputs = ^{{{}}};

  wire [31:0] unused_trace;
`ifdef SYSTOLA_TRACE
  assign trace = unused_trace;
`endif

  {} core (
    {},
    .trace_o(unused_trace)
  );
endmodule
)",
                       name, join(ports_, ",\n  "), statements_, join(ignored_, ", "), core,
                       join(connections_, ",\n    "));
  }

 private:
  std::vector<std::string> ports_;
  std::vector<std::string> connections_;
  std::vector<std::string> ignored_;
  std::string statements_;
};

/// Without this, Vivado takes a module's AXI port to have narrow bursts and two transactions in flight, and builds the
/// interconnect to match. On any one signal it applies to the whole port (UG994).
std::string vivado_bus_attribute(int width_bits) {
  constexpr int kMostBeats = 256;
  constexpr int kBoundaryBits = 8 * 4096;
  return fmt::format(
      "X_INTERFACE_PARAMETER = \"NUM_READ_OUTSTANDING {0}, NUM_WRITE_OUTSTANDING {0}, MAX_BURST_LENGTH {1}, "
      "SUPPORTS_NARROW_BURST 0\"",
      kCoreBurstsInFlight, std::min(kMostBeats, kBoundaryBits / width_bits));
}

/// Of two clocks, Vivado cannot tell which the buses follow.
std::string vivado_clock_attribute(int dram_ports, const RtlOptions& options) {
  std::string buses = "instruction";
  for (int port = 0; port < dram_ports; ++port) buses += fmt::format(":m_axi_dram{}", port);
  if (options.enable_status) buses += ":status";
  if (options.sample_block_size > 0) buses += ":sample";
  return fmt::format(R"(X_INTERFACE_INFO = "xilinx.com:signal:clock:1.0 clock CLK", )"
                     R"(X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF {}, ASSOCIATED_RESET reset")",
                     buses);
}

void add_dram_ports(Top& top, int count, int width_bits) {
  const std::vector<AxiSignal> signals = axi_signals(width_bits);
  const auto port_name = [](int port, const AxiSignal& signal) {
    return fmt::format("m_axi_dram{}_{}", port, signal.name);
  };
  for (int port = 0; port < count; ++port) {
    for (const AxiSignal& signal : signals) {
      const std::string name = port_name(port, signal);
      switch (signal.role) {
        case Role::Input: top.input(name, signal.bits); break;
        case Role::Output: top.output(name, signal.bits); break;
        case Role::Ignored: top.ignored_input(name, signal.bits); break;
        case Role::Constant: top.constant_output(name, signal.bits, signal.value); break;
      }
      if (signal.name == "awaddr") top.annotate(vivado_bus_attribute(width_bits));
    }
  }
  for (const AxiSignal& signal : signals) {
    if (signal.role != Role::Input && signal.role != Role::Output) continue;
    std::vector<std::string> names;
    for (int port = count - 1; port >= 0; --port) names.push_back(port_name(port, signal));
    top.connect(signal.name + (signal.role == Role::Input ? "_i" : "_o"), fmt::format("{{{}}}", join(names, ", ")));
  }
}

}  // namespace

std::string top_module(const std::string& name, const Architecture& arch, const RtlOptions& options) {
  const Target target(arch);
  const bool is_int8 = target.has(Capability::Digits);
  Top top;
  top.input("clock", 1);
  top.connect("clk_i", "clock");
  if (is_int8) {
    top.annotate(vivado_clock_attribute(target.memory.ports, options));
    top.input("clock_2x", 1);
    top.annotate(R"(X_INTERFACE_INFO = "xilinx.com:signal:clock:1.0 clock_2x CLK")");
    top.connect("double_clk_i", "clock_2x");
  }
  top.input("reset", 1);
  top.connect("rst_i", "!reset");
  top.input("instruction_tdata", options.axi_width_bits);
  top.connect("instruction_data_i", "instruction_tdata");
  top.input("instruction_tvalid", 1);
  top.connect("instruction_valid_i", "instruction_tvalid");
  top.output("instruction_tready", 1);
  top.connect("instruction_ready_o", "instruction_tready");
  top.ignored_input("instruction_tlast", 1);
  add_dram_ports(top, target.memory.ports, options.axi_width_bits);
  top.stream("status", 8 * instruction_size_bytes(arch), false, options.enable_status);
  top.stream("sample", 64, true, options.sample_block_size > 0);
  return top.text(name, is_int8 ? "systola_int8_core" : "systola_core");
}

}  // namespace systola
