#include "arch/int8/check.h"

#include <vector>

#include "arch/artifacts/programs.h"
#include "arch/instruction.h"
#include "arch/int8/access.h"
#include "arch/int8/arithmetic.h"
#include "arch/int8/encoding.h"
#include "arch/int8/ordering.h"
#include "arch/int8/text.h"
#include "arch/int8/waits.h"
#include "arch/isa/memory_name.h"
#include "arch/isa/program_check.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// What is wrong with an instruction, if anything.
using Fault = std::optional<std::string>;

bool exists(Unit unit) { return static_cast<int>(unit) < kUnitCount; }

Fault illegal_field(const Instruction& it, const Architecture& arch) {
  if (it.opcode != Opcode::Configure && !unit_of(it)) return "is not in the instruction set";
  if (!exists(it.unit) || (it.wait && !exists(it.wait->unit))) return "names a unit that does not exist";
  if (it.combination > Combination::Multiply) return "has a combination that does not exist";
  if (it.lanes > arch.array_size) return fmt::format("has more lanes than the array's {}", arch.array_size);
  if (it.accumulator.at(it.rows - 1, static_cast<int>(it.count) - 1) >= arch.accumulator_depth) {
    return fmt::format("reaches past the {} vectors of {}", arch.accumulator_depth, memory_name(Memory::Accumulator));
  }
  if (it.opcode == Opcode::Drain && it.unit != Unit::Array && it.unit != Unit::Window) {
    return "takes sums from a unit that makes none";
  }
  if (it.opcode == Opcode::Filter && it.filter_inputs() < 1) return "has rows without an input";
  if (it.opcode == Opcode::LoadTable && it.number + it.count > kTables * kTableEntries) {
    return fmt::format("reaches past the {} entries of the tables", kTables * kTableEntries);
  }
  const auto target = static_cast<ConfigureRegister>(it.target);
  if (it.opcode == Opcode::Configure &&
      (target == ConfigureRegister::Dram0Offset || target == ConfigureRegister::Dram1Offset)) {
    return "moves a DRAM bank, which only the driver may do";
  }
  return {};
}

Fault illegal_access(const Instruction& instruction, const Architecture& arch) {
  const Accesses accesses(instruction, arch.array_size);
  for (const Access& access : accesses) {
    if (access.last() >= arch.depth(access.memory)) {
      return fmt::format("reaches past the {} vectors of {}", arch.depth(access.memory), memory_name(access.memory));
    }
    if (!access.writes) continue;
    for (const Access* other = accesses.begin(); other != &access; ++other) {
      if (other->memory != access.memory || other->last() < access.first || other->first > access.last()) continue;
      bool overlaps = false;
      other->for_each([&](int64_t address) { overlaps |= address >= access.first && address <= access.last(); });
      if (overlaps) return other->writes ? "writes a vector twice" : "writes a vector that it reads";
    }
  }
  return {};
}

/// The sums that an instruction has finished, and that no Drain has taken yet.
class OwedSums {
 public:
  int64_t count() const { return count_; }

  Fault record(const Instruction& it) {
    if (count_ == 0) {
      if (it.opcode == Opcode::Drain) return "does not directly follow an instruction that finishes its sums";
      if (it.finishes) {
        count_ = it.vectors();
        unit_ = *unit_of(it);
      }
      return {};
    }
    if (it.opcode != Opcode::Drain && (it.opcode != Opcode::NoOp || it.unit != Unit::Drain)) {
      return fmt::format("stands where a Drain must take {} finished sums", count_);
    }
    if (it.wait == Wait{unit_, 0}) return "waits for the instruction whose sums the drain must take first";
    if (it.opcode == Opcode::NoOp) return {};
    if (it.unit != unit_) return "takes sums from another unit than the one that has finished them";
    if (it.count > count_) return fmt::format("takes more sums than the {} that are left", count_);
    count_ -= it.count;
    return {};
  }

 private:
  int64_t count_ = 0;
  Unit unit_ = Unit::Array;
};

}  // namespace

std::optional<std::string> find_fault(std::span<const Instruction> program, const Architecture& arch,
                                      int64_t first_number) {
  const auto name = [&](int64_t index) {
    return fmt::format("instruction {} ({})", first_number + index, to_string(program[index]));
  };
  OwedSums owed;
  for (int64_t index = 0; index < std::ssize(program); ++index) {
    Fault fault = illegal_field(program[index], arch);
    if (!fault) fault = illegal_access(program[index], arch);
    if (!fault) fault = owed.record(program[index]);
    if (fault) return fmt::format("{} {}", name(index), *fault);
  }
  if (owed.count() != 0) {
    return fmt::format("{} is the last, but leaves {} sums for a Drain", name(std::ssize(program) - 1), owed.count());
  }

  const std::vector<Needs> needs = find_needs(program, arch.array_size);
  std::vector<int32_t> places(program.size());
  Ordering ordering;
  for (int64_t index = 0; index < std::ssize(program); ++index) {
    const std::optional<Unit> waiter = unit_of(program[index]);
    if (waiter) places[index] = ordering.queued(*waiter);
    ordering.append(program[index]);
    for (const Unit unit : kUnits) {
      const int32_t need = needs[index][unit];
      if (need == kNoInstruction || ordering.follows(*waiter, unit, places[need])) continue;
      return fmt::format("{} lacks a wait for {}, which touches the same vector", name(index), name(need));
    }
  }
  return {};
}

Program checked_program(const Artifacts& artifacts) {
  if (artifacts.load_consts_to_local) {
    refuse("the model sets load_consts_to_local, which the 8-bit core does not have. Compile the model again");
  }
  check_entries(artifacts);
  Program program = decode_program(artifacts.program);
  for (const ProgramPart& part : program_parts(artifacts)) {
    const auto instructions = std::span(program).subspan(part.first_instruction, part.instructions);
    if (const Fault fault = find_fault(instructions, artifacts.arch, part.first_instruction)) {
      refuse("{}: the program is damaged, or was compiled for another architecture. Compile the model again", *fault);
    }
  }
  return program;
}

}  // namespace systola::int8
