#include "arch/isa/program_check.h"

#include <algorithm>

#include "arch/access.h"
#include "arch/extended.h"
#include "arch/isa/accumulator_hazard.h"
#include "arch/isa/definedness.h"
#include "arch/isa/disassemble.h"
#include "arch/isa/encoding.h"
#include "arch/isa/memory_name.h"
#include "arch/target.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// What is wrong with an instruction, if anything.
using Fault = std::optional<std::string>;

Fault illegal_simd(const Instruction& instruction, const Architecture& arch) {
  const SimdOperation& operation = instruction.simd;
  const int highest = std::max({operation.left, operation.right, operation.destination});
  if (highest > arch.simd_registers_depth) {
    return fmt::format("names register {}, and the architecture has {}", highest, arch.simd_registers_depth);
  }
  if (operation.op == SimdOp::None && instruction.flags != 0) return "has flags but no operation";
  const int sources = source_count(operation.op);
  const bool needs_read = (sources >= 1 && operation.left == 0) || (sources == 2 && operation.right == 0);
  if (needs_read && !instruction.has(kSimdRead)) return "uses the vector read, but lacks the read flag";
  return {};
}

bool has_instruction(const Target& target, const Instruction& instruction) {
  const bool sets_parameters = instruction.opcode == Opcode::LoadParameters;
  const bool is_for_load = sets_parameters && static_cast<ParameterSet>(instruction.flags) == ParameterSet::Load;
  if (instruction.opcode == Opcode::Load || is_for_load) return target.has(Capability::ScaledLoad);
  return (instruction.opcode != Opcode::Drain && !sets_parameters) || target.has(Capability::Drain);
}

Fault illegal(const Instruction& instruction, const Target& arch) {
  if (!has_known_flags(instruction)) return "is not in the instruction set";
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::Identify) return "is for drivers, not for programs";
  if (opcode == Opcode::Configure) {
    const auto target = static_cast<ConfigureRegister>(instruction.first.address);
    if (target == ConfigureRegister::Dram0Offset || target == ConfigureRegister::Dram1Offset) {
      return "moves a DRAM bank, which only the driver may do";
    }
  }
  if (!has_instruction(arch, instruction)) return "needs an extended architecture";
  if (opcode == Opcode::LoadParameters) {
    const int rows = parameter_rows(static_cast<ParameterSet>(instruction.flags));
    if (int64_t{instruction.count} != rows) return fmt::format("must load exactly {} rows", rows);
  }
  if (instruction.first.stride_log2 >= arch.stride0_depth || instruction.second.stride_log2 >= arch.stride1_depth) {
    return "has a longer stride than the architecture";
  }
  for (const Access& access : Accesses(instruction)) {
    if (access.last() >= arch.depth(access.memory)) {
      return fmt::format("reaches past the {} vectors of {}", arch.depth(access.memory), memory_name(access.memory));
    }
  }
  return opcode == Opcode::Simd ? illegal_simd(instruction, arch) : Fault();
}

void check_entry(const std::string& what, int64_t base, int64_t size, Memory memory, const Architecture& arch) {
  if (base >= 0 && size >= 0 && base <= arch.depth(memory) && size <= arch.depth(memory) - base) return;
  refuse("{}: {} vectors from address {} do not fit the {} vectors of {}. Compile the model again", what, size, base,
         arch.depth(memory), memory_name(memory));
}

Fault hangs_tensil(const Instruction& instruction) {
  const SimdOperation& operation = instruction.simd;
  if (operation.op == SimdOp::None && operation.destination != 0) return "has a destination but no operation";
  const bool must_read = source_count(operation.op) > 0 && (operation.left == 0 || operation.right == 0);
  if (instruction.has(kSimdRead) != must_read) return "has a read flag at odds with its sources, which hangs Tensil";
  if (operation.destination != 0 && instruction.has(kSimdWrite | kSimdAccumulate)) {
    return "has both a register destination and a write, on which Tensil's emulator and hardware differ";
  }
  return {};
}

bool touches(const Access& access, int64_t first, int64_t end) {
  if (access.last() < first || access.first >= end) return false;
  return access.first + round_up(std::max<int64_t>(first - access.first, 0), access.step) < end;
}

Fault trespasses(const Access& access, const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  const int reserved = access.memory == Memory::Dram0 ? 2 : static_cast<int>(access.memory == Memory::Local);
  if (access.last() >= arch.depth(access.memory) - reserved) return "touches a vector that the drivers' probe uses";
  if (!access.writes || access.memory != (artifacts.load_consts_to_local ? Memory::Local : Memory::Dram1)) return {};
  for (const Constants& constants : artifacts.constants) {
    const int64_t size = std::ssize(constants.bytes) / arch.vector_bytes();
    if (touches(access, constants.base, constants.base + size)) return "overwrites constants that later runs need";
  }
  return {};
}

}  // namespace

bool has_known_flags(const Instruction& instruction) {
  const uint8_t flags = instruction.flags;
  switch (instruction.opcode) {
    case Opcode::NoOp:
    case Opcode::Identify:
    case Opcode::Configure: return flags == 0;
    case Opcode::MatMul: return flags <= (kMatMulAccumulate | kMatMulZeros);
    case Opcode::DataMove: return flags <= 3 || flags == 12 || flags == 13 || flags == 15;
    case Opcode::LoadWeights: return flags <= kLoadWeightsZeros;
    case Opcode::Simd: return flags <= (kSimdRead | kSimdWrite | kSimdAccumulate);
    case Opcode::Load: return flags <= kLoadAccumulate;
    case Opcode::Drain: return (flags & ~kDrainMaximum) <= static_cast<int>(DrainActivation::Table);
    case Opcode::LoadParameters: return flags <= static_cast<int>(ParameterSet::Table);
  }
  return false;
}

int source_count(SimdOp op) {
  switch (op) {
    case SimdOp::None:
    case SimdOp::Zero: return 0;
    case SimdOp::Move:
    case SimdOp::Not:
    case SimdOp::Increment:
    case SimdOp::Decrement:
    case SimdOp::Abs: return 1;
    default: return 2;
  }
}

void check_program(std::span<const Instruction> program, const Architecture& arch) {
  const Target target(arch);
  for (size_t index = 0; index < program.size(); ++index) {
    if (const Fault fault = illegal(program[index], target)) {
      refuse(
          "instruction {} ({}) {}: the program is damaged, or was compiled for another architecture. Compile the model "
          "again",
          index, to_string(program[index]), *fault);
    }
  }
}

void check_entries(const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  for (const Constants& constants : artifacts.constants) {
    if (constants.bytes.size() % arch.vector_bytes() != 0) {
      refuse("the constants' {} bytes are no whole number of {}-byte vectors. Compile the model again",
             constants.bytes.size(), arch.vector_bytes());
    }
    const int64_t size = std::ssize(constants.bytes) / arch.vector_bytes();
    check_entry("the constants", constants.base, size, Memory::Dram1, arch);
    if (artifacts.load_consts_to_local) check_entry("the constants", constants.base, size, Memory::Local, arch);
  }
  for (const Region& in : artifacts.inputs)
    check_entry("input " + printable(in.name), in.base, in.size, Memory::Dram0, arch);
  for (const Region& out : artifacts.outputs)
    check_entry("output " + printable(out.name), out.base, out.size, Memory::Dram0, arch);
}

Program checked_program(const Artifacts& artifacts) {
  check_entries(artifacts);
  Program program = decode_program(artifacts.program, artifacts.arch);
  check_program(program, artifacts.arch);
  return program;
}

std::optional<std::string> find_broken_rule(std::span<const Instruction> program, const Artifacts& artifacts) {
  const Target target(artifacts.arch);
  AccumulatorHazard hazard(artifacts.arch);
  Definedness definedness(artifacts);
  const auto broken_rule = [&](const Instruction& instruction) -> Fault {
    for (const Access& access : Accesses(instruction)) {
      if (Fault fault = trespasses(access, artifacts)) return fault;
    }
    if (target.has(Capability::Forwarding)) return {};
    if (hazard.record(instruction)) return "adds to an accumulator too soon after other writes to it";
    return instruction.opcode == Opcode::Simd ? hangs_tensil(instruction) : Fault();
  };
  for (size_t index = 0; index < program.size(); ++index) {
    if (const Fault fault = broken_rule(program[index])) {
      return fmt::format("instruction {} ({}) {}", index, to_string(program[index]), *fault);
    }
    definedness.record(program[index]);
  }
  for (const Region& output : artifacts.outputs) {
    const std::optional<int64_t> address = definedness.first_undefined(output);
    if (!address) continue;
    return fmt::format("vector {} of output {} depends on what an earlier run left behind", *address - output.base,
                       printable(output.name));
  }
  return {};
}

}  // namespace systola
