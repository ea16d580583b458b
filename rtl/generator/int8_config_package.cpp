#include <fmt/core.h>

#include <array>
#include <string_view>

#include "arch/int8/core_sizes.h"
#include "arch/int8/fields.h"
#include "rtl/generator/config_package.h"
#include "rtl/generator/package_text.h"
#include "rtl/trace.h"

namespace systola {
namespace {

struct Kind {
  int8::Opcode opcode;
  const char* name;
  const char* type;
};

constexpr auto kKinds = std::to_array<Kind>({
    {int8::Opcode::NoOp, "OpNoOp", "noop_t"},
    {int8::Opcode::Load, "OpLoad", "load_t"},
    {int8::Opcode::Store, "OpStore", "store_t"},
    {int8::Opcode::MatMul, "OpMatMul", "matmul_t"},
    {int8::Opcode::Filter, "OpFilter", "filter_t"},
    {int8::Opcode::Maximum, "OpMaximum", "maximum_t"},
    {int8::Opcode::LaneMaximum, "OpLaneMaximum", "lane_maximum_t"},
    {int8::Opcode::Drain, "OpDrain", "drain_t"},
    {int8::Opcode::LoadTable, "OpLoadTable", "load_table_t"},
    {int8::Opcode::Identify, "OpIdentify", "identify_t"},
    {int8::Opcode::Configure, "OpConfigure", "configure_t"},
});

std::string sizes(const Architecture& arch, const RtlOptions& options) {
  return local_parameters("int", "",
                          {{"DspGeneration", arch.dsp_generation},
                           {"DramPorts", arch.dram_ports},
                           {"LocalBanks", int8::kLocalBanks},
                           {"FilterTaps", int8::kFilterTaps},
                           {"InstructionBytes", int8::kInstructionBytes},
                           {"Units", int8::kUnitCount},
                           {"QueueDepth", int8::kQueueDepth},
                           {"InstructionsInFlight", int8::kInstructionsInFlight},
                           {"TicketPeriod", int8::kTicketPeriod},
                           {"ChunkVectors", int8::chunk_vectors(arch.array_size, options.axi_width_bits / 8)}});
}

std::string enumerations() {
  NamedValues opcodes;
  for (const Kind& kind : kKinds) opcodes.emplace_back(kind.name, kind.opcode);
  return enumeration("opcode_e", int8::kOpcodeBits, opcodes) +
         enumeration("unit_e", int8::kUnitBits,
                     {{"UnitReader", int8::Unit::Reader},
                      {"UnitWriter", int8::Unit::Writer},
                      {"UnitArray", int8::Unit::Array},
                      {"UnitWindow", int8::Unit::Window},
                      {"UnitDrain", int8::Unit::Drain}}) +
         enumeration("combination_e", 2,
                     {{"CombinationNone", int8::Combination::None},
                      {"CombinationAdd", int8::Combination::Add},
                      {"CombinationMultiply", int8::Combination::Multiply}});
}

/// A packed struct as wide as an instruction, which begins with the header.
class Layout {
 public:
  Layout() {
    add({"opcode", int8::kOpcodeBits});
    add({"wait_unit", int8::kUnitBits});
    add({"pending", int8::kPendingBits});
  }

  void add(const int8::Field& field) {
    const std::string_view name = field.name;
    // These three are keywords.
    const char* suffix = name == "local" ? "_address" : (name == "table" || name == "byte" ? "_number" : "");
    const std::string range = field.bits > 1 ? fmt::format(" [{}:0]", field.bits - 1) : "";
    const std::string remark = field.least != 0 ? fmt::format("  // less {}", field.least) : "";
    members_.insert(0, fmt::format("    logic{} {}{};{}\n", range, name, suffix, remark));
    free_bits_ -= field.bits;
  }

  std::string finish(std::string_view type) {
    if (free_bits_ > 0) add({"unused", free_bits_});
    return fmt::format("  typedef struct packed {{\n{}  }} {};\n\n", members_, type);
  }

 private:
  std::string members_;
  int free_bits_ = 8 * int8::kInstructionBytes;
};

std::string layouts() {
  std::string text = Layout().finish("instruction_t");
  for (const Kind& kind : kKinds) {
    Layout layout;
    int8::Instruction instruction;
    instruction.opcode = kind.opcode;
    int8::for_each_field(instruction, [&](const int8::Field& field, const auto&) { layout.add(field); });
    text += layout.finish(kind.type);
  }
  return text;
}

/// For each unit, and then the decoder.
std::string trace_bits(std::string_view name, int (*bit_of)(Unit)) {
  std::string bits;
  for (const int8::Unit unit : int8::kUnits) bits += fmt::format("{}, ", bit_of(trace_unit(unit)));
  return fmt::format("  localparam int {}[Units+1] = '{{{}{}}};\n\n", name, bits, bit_of(Unit::Decoder));
}

}  // namespace

std::string int8_config_package(const Architecture& arch, const RtlOptions& options) {
  return package_text(arch, options,
                      sizes(arch, options) + enumerations() + layouts() +
                          trace_bits("TraceStartedBits", Trace::started_bit) +
                          trace_bits("TraceRetiredBits", Trace::retired_bit));
}

}  // namespace systola
