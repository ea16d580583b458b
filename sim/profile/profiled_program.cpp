#include "sim/profile/profiled_program.h"

#include "arch/int8/access.h"
#include "arch/int8/check.h"
#include "arch/int8/text.h"
#include "arch/isa/disassemble.h"
#include "arch/isa/program_check.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "sim/profile/timeline.h"

namespace systola {

ProfiledProgram::ProfiledProgram(const Artifacts& artifacts) : lanes_(artifacts.arch.array_size) {
  if (Target(artifacts.arch).has(Capability::Digits)) {
    program_ = int8::checked_program(artifacts);
  } else {
    program_ = checked_program(artifacts);
  }
}

int64_t ProfiledProgram::size() const {
  return std::visit([](const auto& program) { return std::ssize(program); }, program_);
}

Unit ProfiledProgram::unit(int64_t index) const {
  return std::visit([&](const auto& program) { return traced_unit(program[index]); }, program_);
}

int64_t ProfiledProgram::vectors(int64_t index) const {
  if (const Program* program = tensil_instructions()) return (*program)[index].count;
  const int8::Instruction& instruction = (*int8_instructions())[index];
  return instruction.opcode == int8::Opcode::NoOp ? 0 : instruction.vectors();
}

std::string ProfiledProgram::text(int64_t index) const {
  return std::visit([&](const auto& program) { return to_string(program[index]); }, program_);
}

void ProfiledProgram::for_each_access(int64_t index, const std::function<void(const Access&)>& visit) const {
  if (const Program* program = tensil_instructions()) {
    for (const Access& access : Accesses((*program)[index])) visit(access);
    return;
  }
  for (const int8::Access& walk : int8::Accesses((*int8_instructions())[index], lanes_)) {
    for (int64_t row = 0; row < walk.rows; ++row) {
      visit({walk.memory, !walk.writes, walk.writes, walk.first + row * walk.row_step, walk.step, walk.count});
    }
  }
}

const char* ProfiledProgram::unit_name(Unit unit) const {
  if (tensil_instructions() != nullptr || unit == Unit::Decoder) return spec_of(unit).name;
  constexpr int8::ByUnit<const char*> kNames{{"reader", "writer", "array", "window engine", "drain"}};
  for (const int8::Unit own : int8::kUnits) {
    if (trace_unit(own) == unit) return kNames[own];
  }
  return nullptr;
}

const char* ProfiledProgram::state_name(ArrayState state) const {
  if (state == ArrayState::Busy) return "busy";
  if (state == ArrayState::HasNoInstruction) return "no instruction";
  return int8_instructions() != nullptr && state == kWaitsForTile ? "weights" : unit_name(static_cast<Unit>(state));
}

}  // namespace systola
