#include "rtl/generator/package_text.h"

#include <fmt/core.h>

#include "arch/instruction.h"
#include "arch/isa/identity.h"
#include "arch/target.h"
#include "rtl/trace.h"

namespace systola {
namespace {

std::string sizes(const Target& target) {
  return local_parameters("int", "",
                          {{"ArraySize", target.array_size},
                           {"StoredBytes", target.types.activation.stored_bytes},
                           {"AccumulatorBits", target.types.accumulator.bits},
                           {"LocalDepth", target.local_depth},
                           {"AccumulatorDepth", target.accumulator_depth},
                           {"Dram0Bits", ceil_log2(target.dram0_depth)},
                           {"Dram1Bits", ceil_log2(target.dram1_depth)},
                           {"LocalReadCycles", target.pipelines.local_read_cycles},
                           {"BurstsInFlight", kCoreBurstsInFlight}});
}

std::string choices(const RtlOptions& options) {
  return local_parameters("int", "",
                          {{"AxiBits", options.axi_width_bits},
                           {"SampleBlockSize", options.sample_block_size},
                           {"DecoderTimeout", options.decoder_timeout}}) +
         local_parameters("bit", "1'b",
                          {{"ValidateInstructions", options.validate_instructions},
                           {"EnableStatus", options.enable_status},
                           {"UltraRam", options.use_ultra_ram}});
}

std::string identity(const Architecture& arch) {
  const Bytes bytes = identity_of(arch);
  std::string digits;
  for (const uint8_t byte : bytes) digits.insert(0, fmt::format("{:02x}", byte));
  return local_parameters("int", "", {{"IdentityBytes", bytes.size()}}) +
         fmt::format("  localparam logic [IdentityBytes-1:0][7:0] Identity = {}'h{};\n\n", 8 * bytes.size(), digits);
}

std::string configure_registers() {
  using enum ConfigureRegister;
  return local_parameters("logic [3:0]", "4'd",
                          {{"RegisterDram0Offset", Dram0Offset},
                           {"RegisterDram0Cache", Dram0Cache},
                           {"RegisterDram1Offset", Dram1Offset},
                           {"RegisterDram1Cache", Dram1Cache},
                           {"RegisterTimeout", Timeout},
                           {"RegisterTracepoint", Tracepoint},
                           {"RegisterProgramCounter", ProgramCounter},
                           {"RegisterSampleInterval", SampleInterval}});
}

std::string trace_codes() {
  return local_parameters("int", "",
                          {{"TraceArrayStateBit", Trace::kArrayStateBit},
                           {"TraceHaltBit", Trace::kHaltCauseBit},
                           {"TraceTimedOutBit", Trace::kTimedOutBit},
                           {"TraceTracepointBit", Trace::kTracepointBit}}) +
         enumeration("array_state_e", 3,
                     {{"ArrayWaitsForDram0Read", ArrayState::WaitsForDram0Read},
                      {"ArrayWaitsForDram0Write", ArrayState::WaitsForDram0Write},
                      {"ArrayWaitsForDram1Read", ArrayState::WaitsForDram1Read},
                      {"ArrayWaitsForWeights", ArrayState::WaitsForWeights},
                      {"ArrayBusy", ArrayState::Busy},
                      {"ArrayWaitsForVector", ArrayState::WaitsForVector},
                      {"ArrayHasNoInstruction", ArrayState::HasNoInstruction}}) +
         enumeration("halt_e", 2,
                     {{"HaltNone", HaltCause::None},
                      {"HaltIllegalInstruction", HaltCause::IllegalInstruction},
                      {"HaltDram0Error", HaltCause::Dram0Error},
                      {"HaltDram1Error", HaltCause::Dram1Error}});
}

}  // namespace

std::string local_parameters(std::string_view type, std::string_view literal_prefix, const NamedValues& constants) {
  std::string text;
  for (const auto& [name, value] : constants) {
    text += fmt::format("  localparam {} {} = {}{};\n", type, name, literal_prefix, value);
  }
  return text + "\n";
}

std::string enumeration(std::string_view type, int bits, const NamedValues& constants) {
  std::string members;
  for (const auto& [name, value] : constants) {
    members += fmt::format("{}    {} = {}'d{}", members.empty() ? "" : ",\n", name, bits, value);
  }
  return fmt::format("  typedef enum logic [{}:0] {{\n{}\n  }} {};\n\n", bits - 1, members, type);
}

std::string package_text(const Architecture& arch, const RtlOptions& options, const std::string& declarations) {
  return "// The core's parameters and encodings. Written by `systola rtl`.\n"
         "package systola_config_pkg;\n"
         "  /* verilator lint_off UNUSEDPARAM */\n\n" +
         sizes(Target(arch)) + choices(options) + identity(arch) + configure_registers() + trace_codes() +
         declarations +
         "  /* verilator lint_on UNUSEDPARAM */\n"
         "endpackage\n";
}

}  // namespace systola
