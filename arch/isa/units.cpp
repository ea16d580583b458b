#include "arch/isa/units.h"

#include <array>

#include "arch/target.h"

namespace systola {
namespace {

constexpr InstructionKind moves(Flow flow) {
  return {Opcode::DataMove, static_cast<uint16_t>(1 << static_cast<int>(flow))};
}

/// What a transfer takes beyond DRAM's own latency.
constexpr int kReadCycles = 11;
constexpr int kWriteCycles = 15;

int read_latency(const Target& target, const Access& /*access*/) {
  return kReadCycles + target.memory.read_latency_cycles;
}

int write_latency(const Target& target, const Access& /*access*/) {
  return kWriteCycles + target.memory.write_latency_cycles;
}

/// For a unit that reports an instruction done as soon as it has asked for the last vector.
int prompt_latency(const Target& target, const Access& /*access*/) { return target.pipelines.wake_cycles + 2; }

/// The sums must have landed when the vector unit, some way into its own pipeline, reads them.
int array_latency(const Target& target, const Access& /*access*/) {
  const Pipelines& pipelines = target.pipelines;
  return pipelines.array_add_stage - pipelines.vector_operand_stage + pipelines.wake_cycles;
}

/// It is done with the accumulators long before its results reach local memory.
int vector_latency(const Target& target, const Access& access) {
  if (access.memory != Memory::Local) return prompt_latency(target, access);
  return target.pipelines.vector_store_stage + target.pipelines.wake_cycles - 1;
}

using Kinds = const std::initializer_list<InstructionKind>;
constexpr Kinds kDram0Reads = {moves(Flow::Dram0ToLocal)};
constexpr Kinds kDram0Writes = {moves(Flow::LocalToDram0)};
constexpr Kinds kDram1Reads = {moves(Flow::Dram1ToLocal)};
constexpr Kinds kDram1Writes = {moves(Flow::LocalToDram1)};
constexpr Kinds kWeightLoads = {{Opcode::LoadWeights}};
constexpr Kinds kProducts = {{Opcode::MatMul}};
constexpr Kinds kVectorWork = {{Opcode::DataMove, 0xfff0}, {Opcode::Simd},    {Opcode::Load}, {Opcode::Drain},
                               {Opcode::LoadParameters},   {Opcode::Identify}};

constexpr std::array<UnitSpec, kUnitCount> kUnits = {{
    {Unit::Dram0Read, "Dram0Read", "DRAM0 read", kDram0Reads, 32, Rate::BeatACycle, read_latency},
    {Unit::Dram0Write, "Dram0Write", "DRAM0 write", kDram0Writes, 32, Rate::BeatACycle, write_latency},
    {Unit::Dram1Read, "Dram1Read", "DRAM1 read", kDram1Reads, 32, Rate::BeatACycle, read_latency},
    {Unit::Dram1Write, "Dram1Write", "DRAM1 write", kDram1Writes, 32, Rate::BeatACycle, write_latency},
    {Unit::Weights, "Weights", "weights", kWeightLoads, 32, Rate::VectorACycle, prompt_latency},
    {Unit::Array, "Array", "array", kProducts, 64, Rate::VectorACycle, array_latency},
    {Unit::Vector, "Vector", "vector", kVectorWork, 64, Rate::VectorACycle, vector_latency},
    {Unit::Decoder, "Decoder", "decoder", {}, 32, Rate::VectorACycle, prompt_latency},
}};

/// By opcode and flags.
constexpr auto kUnitOf = [] {
  std::array<std::array<Unit, 16>, 16> units{};
  for (auto& by_flags : units) by_flags.fill(Unit::Decoder);
  for (const UnitSpec& spec : kUnits) {
    for (const InstructionKind& kind : spec.instructions) {
      for (size_t flags = 0; flags < 16; ++flags) {
        if ((kind.flag_values >> flags & 1) != 0) units.at(static_cast<size_t>(kind.opcode)).at(flags) = spec.unit;
      }
    }
  }
  return units;
}();

}  // namespace

std::span<const UnitSpec, kUnitCount> unit_table() { return kUnits; }

Unit unit_of(const Instruction& instruction) {
  return kUnitOf[static_cast<size_t>(instruction.opcode) & 15][instruction.flags & 15];
}

}  // namespace systola
