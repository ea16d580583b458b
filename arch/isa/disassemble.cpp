#include "arch/isa/disassemble.h"

#include <fmt/core.h>

#include <array>
#include <ostream>

#include "arch/access.h"
#include "arch/artifacts/for_each_instruction.h"
#include "arch/int8/text.h"
#include "arch/isa/program_check.h"
#include "arch/layer_map.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kLongestName = 1000;
constexpr std::array<const char*, 16> kSimdNames = {"none", "zero", "move", "not", "and", "or", "inc", "dec",
                                                    "add",  "sub",  "mul",  "abs", "gt",  "ge", "min", "max"};
constexpr std::array<const char*, 16> kConfigureNames = {
    "dram0_offset",    "dram0_cache",     "2",  "3",  "dram1_offset", "dram1_cache", "6", "7", "timeout", "tracepoint",
    "program_counter", "sample_interval", "12", "13", "14",           "15"};
constexpr std::array<const char*, 3> kParameterNames = {"load", "drain", "table"};
constexpr std::array<const char*, 3> kActivationSuffixes = {"", ".slope", ".table"};

std::string place(Memory memory, int64_t address, int64_t step = 1) {
  constexpr std::array<const char*, 4> kNames = {"local", "acc", "dram0", "dram1"};
  const char* name = kNames.at(static_cast<size_t>(memory));
  return step == 1 ? fmt::format("{}[{}]", name, address) : fmt::format("{}[{}:{}]", name, address, step);
}

/// A counted instruction. `target` stands for a destination that is no memory.
std::string transfer(const std::string& mnemonic, const Instruction& instruction, std::string target = "") {
  std::string source = "zeros";
  for (const Access& access : Accesses(instruction)) {
    (access.writes ? target : source) = place(access.memory, access.first, access.step);
  }
  return fmt::format("{} {} <- {} x{}", mnemonic, target, source, instruction.count);
}

std::string simd_text(const Instruction& instruction) {
  const SimdOperation& operation = instruction.simd;
  const std::string read = instruction.has(kSimdRead) ? place(Memory::Accumulator, instruction.second.address) : "_";
  const auto source = [&](int field) { return field == 0 ? read : fmt::format("r{}", field); };
  std::string targets = instruction.has(kSimdWrite) ? place(Memory::Accumulator, instruction.first.address) : "";
  if (operation.destination != 0) targets += fmt::format("{}r{}", targets.empty() ? "" : ", ", operation.destination);
  // Both fields are shown even where the op ignores one, since Tensil's hardware does not ignore it.
  return fmt::format("simd{} {} <- {}({}, {})", instruction.has(kSimdAccumulate) ? ".add" : "",
                     targets.empty() ? "_" : targets, kSimdNames.at(static_cast<size_t>(operation.op)),
                     source(operation.left), source(operation.right));
}

}  // namespace

std::string to_string(const Instruction& instruction) {
  const auto suffix = [&](uint8_t flag, const char* text) { return std::string(instruction.has(flag) ? text : ""); };
  if (!has_known_flags(instruction)) {
    return fmt::format("illegal opcode {} flags {}", static_cast<int>(instruction.opcode), instruction.flags);
  }
  switch (instruction.opcode) {
    case Opcode::MatMul: return transfer("matmul" + suffix(kMatMulAccumulate, ".add"), instruction);
    case Opcode::DataMove:
      return transfer(instruction.flow() == Flow::LocalAddToAccumulator ? "move.add" : "move", instruction);
    case Opcode::LoadWeights: return transfer("weights", instruction, "array");
    case Opcode::Simd: return simd_text(instruction);
    case Opcode::Load: return transfer("load" + suffix(kLoadAccumulate, ".add"), instruction);
    case Opcode::Drain: {
      const std::string activation = kActivationSuffixes.at(instruction.flags & kDrainActivationMask);
      return transfer("drain" + activation + suffix(kDrainMaximum, ".max"), instruction);
    }
    case Opcode::LoadParameters: return transfer("parameters", instruction, kParameterNames.at(instruction.flags));
    case Opcode::Identify:
      return fmt::format("identify {} <- byte {}", place(Memory::Local, instruction.first.address),
                         instruction.second.address);
    case Opcode::Configure:
      return fmt::format("configure {} <- {}", kConfigureNames.at(instruction.first.address % kConfigureNames.size()),
                         instruction.second.address);
    default: return "noop";
  }
}

void disassemble(const Artifacts& artifacts, std::ostream& out) {
  const LayerMap layers(artifacts.metadata);
  int current = LayerMap::kNoLayer;
  for_each_instruction(artifacts, [&](int64_t index, const auto& instruction) {
    const int layer = layers.layer_of(index);
    if (layer != current && layer != LayerMap::kNoLayer)
      out << "; " << printable(layers.name(layer), kLongestName) << '\n';
    current = layer;
    out << fmt::format("{:8}  {}\n", index, to_string(instruction));
  });
}

}  // namespace systola
