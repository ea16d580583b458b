#pragma once

#include <cstdint>

#include "arch/artifacts.h"
#include "arch/int8/encoding.h"
#include "arch/isa/encoding.h"
#include "arch/target.h"

namespace systola {

/// Calls `visit(index, instruction)` for each instruction, legal or not. Depending on the architecture it is an
/// Instruction or an int8::Instruction.
template <typename Visit>
void for_each_instruction(const Artifacts& artifacts, Visit visit) {
  const auto visit_all = [&](const auto& program) {
    for (int64_t index = 0; index < std::ssize(program); ++index) visit(index, program[index]);
  };
  if (Target(artifacts.arch).has(Capability::Digits)) return visit_all(int8::decode_program(artifacts.program));
  visit_all(decode_program(artifacts.program, artifacts.arch));
}

}  // namespace systola
