#include "rtl/generator/config_package.h"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "arch/access.h"
#include "arch/extended.h"
#include "arch/isa/encoding.h"
#include "arch/isa/identity.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "rtl/trace.h"

namespace systola {
namespace {

/// A SystemVerilog name, and its value from any C++ integer or enumeration.
struct Constant {
  template <typename T>
  Constant(std::string name, T value) : name(std::move(name)), value(static_cast<int64_t>(value)) {}

  std::string name;
  int64_t value;
};

using Constants = std::vector<Constant>;

std::string parameters(std::string_view type, std::string_view literal_prefix, const Constants& constants) {
  std::string text;
  for (const auto& [name, value] : constants) {
    text += fmt::format("  localparam {} {} = {}{};\n", type, name, literal_prefix, value);
  }
  return text + "\n";
}

std::string enumeration(std::string_view type, int bits, const Constants& constants) {
  std::string members;
  for (const auto& [name, value] : constants) {
    members += fmt::format("{}    {} = {}'d{}", members.empty() ? "" : ",\n", name, bits, value);
  }
  return fmt::format("  typedef enum logic [{}:0] {{\n{}\n  }} {};\n\n", bits - 1, members, type);
}

std::string capabilities(const Target& target) {
  using enum Capability;
  return parameters(
      "bit", "1'b",
      {{"WideSums", target.has(WideSums)}, {"HasScaledLoad", target.has(ScaledLoad)}, {"HasDrain", target.has(Drain)}});
}

std::string sizes(const Target& target) {
  const NumberTypes& types = target.types;
  return parameters("int", "",
                    {{"ArraySize", target.array_size},
                     {"DataBits", types.activation.bits},
                     {"FractionBits", types.activation.fraction_bits},
                     {"StoredBytes", types.activation.stored_bytes},
                     {"WeightBits", types.weight.bits},
                     {"ParameterBits", types.parameter.bits},
                     {"AccumulatorBits", types.accumulator.bits},
                     {"SimdRegisters", target.simd_registers_depth},
                     {"LocalDepth", target.local_depth},
                     {"LocalBankDepth", target.local_bank_depth()},
                     {"AccumulatorDepth", target.accumulator_depth},
                     {"AccumulatorBankDepth", target.accumulator_bank_depth()},
                     {"Dram0Bits", ceil_log2(target.dram0_depth)},
                     {"Dram1Bits", ceil_log2(target.dram1_depth)}}) +
         parameters("longint", "64'd", {{"Dram0Depth", target.dram0_depth}, {"Dram1Depth", target.dram1_depth}});
}

std::string depths(const Pipelines& pipelines) {
  return parameters("int", "",
                    {{"LocalReadCycles", pipelines.local_read_cycles},
                     {"AccumulatorReadCycles", pipelines.accumulator_read_cycles},
                     {"StripColumns", pipelines.strip_columns},
                     {"DrainCycles", pipelines.drain_cycles},
                     {"WakeCycles", pipelines.wake_cycles},
                     {"AluDelay", pipelines.alu_delay},
                     {"MultiplyDelay", pipelines.alu_delay + pipelines.multiply_cycles},
                     {"ArrayAddStage", pipelines.array_add_stage},
                     {"VectorOperandStage", pipelines.vector_operand_stage},
                     {"VectorStoreStage", pipelines.vector_store_stage},
                     {"BurstsInFlight", kCoreBurstsInFlight},
                     {"HazardChunkShift", ceil_log2(kHazardChunk)}});
}

std::string unit_identifier(const UnitSpec& spec) { return fmt::format("Unit{}", spec.identifier); }

/// A SystemVerilog function that gives a number for each unit.
template <typename Value>
std::string unit_function(std::string_view name, Value value_of) {
  std::string text = fmt::format("  function automatic int {}(unit_e unit);\n    case (unit)\n", name);
  for (const UnitSpec& spec : unit_table()) {
    text += fmt::format("      {}: return {};\n", unit_identifier(spec), value_of(spec));
  }
  return text + "      default: return 0;\n    endcase\n  endfunction\n\n";
}

/// The RTL has arrays over the units that have a queue, so there the decoder comes last, wherever it is in Unit.
std::string units() {
  Constants members;
  for (const UnitSpec& spec : unit_table()) {
    if (spec.unit != Unit::Decoder) members.emplace_back(unit_identifier(spec), members.size());
  }
  const size_t with_queues = members.size();
  members.emplace_back(unit_identifier(spec_of(Unit::Decoder)), with_queues);
  return "  // The units that have a queue; the decoder is one more.\n" +
         parameters("int", "", {{"Units", with_queues}}) + enumeration("unit_e", ceil_log2(kUnitCount), members) +
         unit_function("unit_queue_depth", [](const UnitSpec& spec) { return spec.queue_depth; });
}

std::string choices(const RtlOptions& options) {
  return parameters("int", "",
                    {{"AxiBits", options.axi_width_bits},
                     {"SampleBlockSize", options.sample_block_size},
                     {"DecoderTimeout", options.decoder_timeout}}) +
         parameters("bit", "1'b",
                    {{"ValidateInstructions", options.validate_instructions},
                     {"EnableStatus", options.enable_status},
                     {"UltraRam", options.use_ultra_ram}});
}

std::string identity(const Architecture& arch) {
  const Bytes bytes = identity_of(arch);
  std::string digits;
  for (const uint8_t byte : bytes) digits.insert(0, fmt::format("{:02x}", byte));
  return parameters("int", "", {{"IdentityBytes", bytes.size()}}) +
         fmt::format("  localparam logic [IdentityBytes-1:0][7:0] Identity = {}'h{};\n\n", 8 * bytes.size(), digits);
}

std::string fields(const InstructionLayout& layout) {
  return parameters("int", "",
                    {{"InstructionBytes", layout.size_bytes()},
                     {"Address0Bits", layout.address0_bits},
                     {"Stride0Bits", layout.stride0_bits},
                     {"Operand1Start", 8 * layout.operand0_bytes()},
                     {"Address1Bits", layout.address1_bits},
                     {"Stride1Bits", layout.stride1_bits},
                     {"Operand2Start", 8 * (layout.operand0_bytes() + layout.operand1_bytes())},
                     {"Operand2Bits", layout.operand2_bits},
                     {"RegisterBits", layout.register_bits}});
}

std::string opcodes() {
  using enum Opcode;
  return enumeration("opcode_e", 4,
                     {{"OpNoOp", NoOp},
                      {"OpMatMul", MatMul},
                      {"OpDataMove", DataMove},
                      {"OpLoadWeights", LoadWeights},
                      {"OpSimd", Simd},
                      {"OpLoad", Load},
                      {"OpDrain", Drain},
                      {"OpLoadParameters", LoadParameters},
                      {"OpIdentify", Identify},
                      {"OpConfigure", Configure}});
}

std::string flags() {
  using enum Flow;
  return parameters("logic [3:0]", "4'd",
                    {{"MatMulAccumulate", kMatMulAccumulate},
                     {"MatMulZeros", kMatMulZeros},
                     {"LoadWeightsZeros", kLoadWeightsZeros},
                     {"SimdReads", kSimdRead},
                     {"SimdWrites", kSimdWrite},
                     {"SimdAdds", kSimdAccumulate},
                     {"LoadAccumulate", kLoadAccumulate},
                     {"DrainActivationMask", kDrainActivationMask},
                     {"DrainMaximum", kDrainMaximum},
                     {"ActivationSlope", DrainActivation::Slope},
                     {"ActivationTable", DrainActivation::Table},
                     {"SetLoad", ParameterSet::Load},
                     {"SetDrain", ParameterSet::Drain},
                     {"SetTable", ParameterSet::Table},
                     {"FlowDram0ToLocal", Dram0ToLocal},
                     {"FlowDram1ToLocal", Dram1ToLocal},
                     {"FlowLocalToDram1", LocalToDram1},
                     {"FlowAccumulatorToLocal", AccumulatorToLocal},
                     {"FlowLocalToAccumulator", LocalToAccumulator},
                     {"FlowLocalAddToAccumulator", LocalAddToAccumulator}});
}

std::string simd_operations() {
  using enum SimdOp;
  return enumeration("simd_op_e", 4,
                     {{"SimdNone", None},
                      {"SimdZero", Zero},
                      {"SimdMove", Move},
                      {"SimdNot", Not},
                      {"SimdAnd", And},
                      {"SimdOr", Or},
                      {"SimdIncrement", Increment},
                      {"SimdDecrement", Decrement},
                      {"SimdAdd", Add},
                      {"SimdSubtract", Subtract},
                      {"SimdMultiply", Multiply},
                      {"SimdAbs", Abs},
                      {"SimdGreater", Greater},
                      {"SimdGreaterEqual", GreaterEqual},
                      {"SimdMin", Min},
                      {"SimdMax", Max}});
}

std::string configure_registers() {
  using enum ConfigureRegister;
  return parameters("logic [3:0]", "4'd",
                    {{"RegisterDram0Offset", Dram0Offset},
                     {"RegisterDram0Cache", Dram0Cache},
                     {"RegisterDram1Offset", Dram1Offset},
                     {"RegisterDram1Cache", Dram1Cache},
                     {"RegisterTimeout", Timeout},
                     {"RegisterTracepoint", Tracepoint},
                     {"RegisterProgramCounter", ProgramCounter},
                     {"RegisterSampleInterval", SampleInterval}});
}

std::string drain_arithmetic() {
  return parameters("int", "",
                    {{"LongExtraBits", kLongExtraBits},
                     {"DrainGuardBits", kDrainGuardBits},
                     {"LoadParameterRows", kLoadParameterRows},
                     {"DrainParameterRows", kDrainParameterRows},
                     {"TableParameterRows", kTableParameterRows},
                     {"DrainRowShift", DrainRow::Shift},
                     {"DrainRowMultiplier", DrainRow::Multiplier},
                     {"DrainRowOffsetLow", DrainRow::OffsetLow},
                     {"DrainRowOffsetHigh", DrainRow::OffsetHigh},
                     {"DrainRowSlope", DrainRow::Slope},
                     {"DrainRowLow", DrainRow::Low},
                     {"DrainRowHigh", DrainRow::High}});
}

std::string trace_layout() {
  return unit_function("trace_started_bit", [](const UnitSpec& spec) { return Trace::started_bit(spec.unit); }) +
         unit_function("trace_retired_bit", [](const UnitSpec& spec) { return Trace::retired_bit(spec.unit); }) +
         parameters("int", "",
                    {{"TraceArrayStateBit", Trace::kArrayStateBit},
                     {"TraceHaltBit", Trace::kHaltCauseBit},
                     {"TraceTimedOutBit", Trace::kTimedOutBit},
                     {"TraceTracepointBit", Trace::kTracepointBit}});
}

std::string trace_codes() {
  return enumeration("array_state_e", 3,
                     {{"ArrayWaitsForDram0Read", ArrayState::WaitsForDram0Read},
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

std::string config_package(const Architecture& arch, const RtlOptions& options) {
  const Target target(arch);
  return "// The core's parameters and encodings. Written by `systola rtl`.\n"
         "package systola_config_pkg;\n"
         "  /* verilator lint_off UNUSEDPARAM */\n\n" +
         capabilities(target) + sizes(target) + depths(target.pipelines) + units() + choices(options) + identity(arch) +
         fields(InstructionLayout(arch)) + opcodes() + flags() + simd_operations() + configure_registers() +
         drain_arithmetic() + trace_layout() + trace_codes() +
         "  /* verilator lint_on UNUSEDPARAM */\n"
         "endpackage\n";
}

}  // namespace systola
