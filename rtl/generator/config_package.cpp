#include "rtl/generator/config_package.h"

#include <fmt/core.h>

#include "arch/access.h"
#include "arch/extended.h"
#include "arch/isa/encoding.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "rtl/generator/package_text.h"
#include "rtl/trace.h"

namespace systola {
namespace {

std::string capabilities(const Target& target) {
  using enum Capability;
  return local_parameters(
      "bit", "1'b",
      {{"WideSums", target.has(WideSums)}, {"HasScaledLoad", target.has(ScaledLoad)}, {"HasDrain", target.has(Drain)}});
}

std::string sizes(const Target& target) {
  const NumberTypes& types = target.types;
  return local_parameters("int", "",
                          {{"DataBits", types.activation.bits},
                           {"FractionBits", types.activation.fraction_bits},
                           {"WeightBits", types.weight.bits},
                           {"ParameterBits", types.parameter.bits},
                           {"SimdRegisters", target.simd_registers_depth},
                           {"LocalBankDepth", target.local_bank_depth()},
                           {"AccumulatorBankDepth", target.accumulator_bank_depth()}}) +
         local_parameters("longint", "64'd", {{"Dram0Depth", target.dram0_depth}, {"Dram1Depth", target.dram1_depth}});
}

std::string depths(const Pipelines& pipelines) {
  return local_parameters("int", "",
                          {{"AccumulatorReadCycles", pipelines.accumulator_read_cycles},
                           {"StripColumns", pipelines.strip_columns},
                           {"DrainCycles", pipelines.drain_cycles},
                           {"WakeCycles", pipelines.wake_cycles},
                           {"AluDelay", pipelines.alu_delay},
                           {"MultiplyDelay", pipelines.alu_delay + pipelines.multiply_cycles},
                           {"ArrayAddStage", pipelines.array_add_stage},
                           {"VectorOperandStage", pipelines.vector_operand_stage},
                           {"VectorStoreStage", pipelines.vector_store_stage},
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
  NamedValues members;
  for (const UnitSpec& spec : unit_table()) {
    if (spec.unit != Unit::Decoder) members.emplace_back(unit_identifier(spec), members.size());
  }
  const size_t with_queues = members.size();
  members.emplace_back(unit_identifier(spec_of(Unit::Decoder)), with_queues);
  return "  // The units that have a queue; the decoder is one more.\n" +
         local_parameters("int", "", {{"Units", with_queues}}) + enumeration("unit_e", ceil_log2(kUnitCount), members) +
         unit_function("unit_queue_depth", [](const UnitSpec& spec) { return spec.queue_depth; });
}

std::string fields(const InstructionLayout& layout) {
  return local_parameters("int", "",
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
  return local_parameters("logic [3:0]", "4'd",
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

std::string drain_arithmetic() {
  return local_parameters("int", "",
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
         unit_function("trace_retired_bit", [](const UnitSpec& spec) { return Trace::retired_bit(spec.unit); });
}

}  // namespace

std::string config_package(const Architecture& arch, const RtlOptions& options) {
  const Target target(arch);
  return package_text(arch, options,
                      capabilities(target) + sizes(target) + depths(target.pipelines) + units() +
                          fields(InstructionLayout(arch)) + opcodes() + flags() + simd_operations() +
                          drain_arithmetic() + trace_layout());
}

}  // namespace systola
