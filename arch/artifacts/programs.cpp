#include "arch/artifacts/programs.h"

#include "arch/int8/instruction.h"
#include "arch/isa/encoding.h"
#include "support/error.h"

namespace systola {

int instruction_size_bytes(const Architecture& arch) {
  return arch.data_type == DataType::Int8 ? int8::kInstructionBytes : InstructionLayout(arch).size_bytes();
}

std::vector<ProgramPart> program_parts(const Artifacts& artifacts) {
  const int64_t instruction_bytes = instruction_size_bytes(artifacts.arch);
  const int64_t instructions = std::ssize(artifacts.program) / instruction_bytes;
  if (!artifacts.metadata || artifacts.metadata->program_count() <= 1) {
    return {{0, instructions, artifacts.program, artifacts.inputs, artifacts.outputs}};
  }
  const auto expect = [](bool consistent) {
    if (!consistent) refuse("its .tmeta is damaged in its steps. Compile the model again");
  };
  std::span<const Region> inputs = artifacts.inputs;
  std::span<const Region> outputs = artifacts.outputs;
  const auto take = [&](std::span<const Region>& regions, size_t count) {
    expect(count <= regions.size());
    const std::span<const Region> taken = regions.first(count);
    regions = regions.subspan(count);
    return std::vector(taken.begin(), taken.end());
  };
  std::vector<ProgramPart> parts;
  int64_t next = 0;
  for (const RunStep& step : artifacts.metadata->steps) {
    const auto* program = std::get_if<ProgramStep>(&step);
    if (program == nullptr) continue;
    expect(program->first_instruction == next && program->instructions > 0 &&
           program->instructions <= instructions - next);
    const auto bytes = std::span(artifacts.program).subspan(next * instruction_bytes);
    parts.push_back({next, program->instructions, bytes.first(program->instructions * instruction_bytes),
                     take(inputs, program->inputs.size()), take(outputs, program->outputs.size())});
    next += program->instructions;
  }
  expect(next == instructions && inputs.empty() && outputs.empty());
  return parts;
}

Artifacts single_program(const Artifacts& artifacts, const ProgramPart& part) {
  return {.name = artifacts.name,
          .arch = artifacts.arch,
          .program = {part.bytes.begin(), part.bytes.end()},
          .constants = artifacts.constants,
          .inputs = part.inputs,
          .outputs = part.outputs,
          .load_consts_to_local = artifacts.load_consts_to_local};
}

}  // namespace systola
