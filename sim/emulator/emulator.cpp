#include "sim/emulator.h"

#include "arch/artifacts/programs.h"
#include "arch/int8/check.h"
#include "arch/isa/encoding.h"
#include "arch/isa/program_check.h"
#include "arch/target.h"
#include "runtime/loader/driver_program.h"
#include "sim/emulator/entries.h"
#include "support/error.h"

namespace systola {

struct Emulator::Model {
  Program program;
  int8::Program int8_program;
  std::vector<ProgramPart> parts;  ///< their bytes are not kept
  LayerMap layers;
  int vector_bytes;
};

void Emulator::load(const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  const bool is_int8 = Target(arch).has(Capability::Digits);
  model_ = std::make_shared<Model>(Model{is_int8 ? Program() : checked_program(artifacts),
                                         is_int8 ? int8::checked_program(artifacts) : int8::Program(),
                                         program_parts(artifacts), LayerMap(artifacts.metadata), arch.vector_bytes()});
  selected_ = 0;
  saturated_.assign(model_->layers.layer_count() + 1, 0);
  machine_.reset();
  int8_machine_.reset();
  if (is_int8) return write_constants(int8_machine_.emplace(arch).dram(Memory::Dram1), 0, artifacts);
  Machine& machine = machine_.emplace(arch);
  write_constants(machine.dram(Memory::Dram1), 0, artifacts);
  for (const Instruction& instruction : decode_program(constants_preload(artifacts), arch))
    machine.execute(instruction);
}

void Emulator::start(const std::vector<Bytes>& inputs) {
  if (!model_) bug("the emulator was started before a model was loaded");
  const ProgramPart& part = model_->parts[selected_];
  SparseMemory& dram = int8_machine_ ? int8_machine_->dram(Memory::Dram0) : machine_->dram(Memory::Dram0);
  write_entries(dram, 0, part.inputs, model_->vector_bytes, inputs);
  std::vector<int64_t> saturated(saturated_.size());
  std::vector<int64_t> drained(saturated_.size());
  for (int64_t index = part.first_instruction; index < part.first_instruction + part.instructions; ++index) {
    if (int8_machine_) {
      const int8::Instruction& instruction = model_->int8_program[index];
      const int64_t count = int8_machine_->execute(instruction);
      if (instruction.opcode == int8::Opcode::Drain) {
        const int layer = model_->layers.layer_of(index) + 1;
        saturated[layer] += count;
        drained[layer] += int64_t{instruction.count} * model_->vector_bytes;
      }
      if (int8_observer_) int8_observer_(index, instruction, *int8_machine_);
    } else {
      const int64_t count = machine_->execute(model_->program[index]);
      if (count != 0) saturated[model_->layers.layer_of(index) + 1] += count;
      if (observer_) observer_(index, model_->program[index], *machine_);
    }
  }
  // The 8-bit core's scales give up the rarest values on purpose.
  constexpr int64_t kValuesForEachGivenUp = 1000;
  for (size_t layer = 0; layer < saturated.size(); ++layer) {
    if (saturated[layer] * kValuesForEachGivenUp > drained[layer]) saturated_[layer] += saturated[layer];
  }
}

std::vector<Bytes> Emulator::finish() {
  const SparseMemory& dram = int8_machine_ ? int8_machine_->dram(Memory::Dram0) : machine().dram(Memory::Dram0);
  return read_entries(dram, 0, model_->parts[selected_].outputs, model_->vector_bytes);
}

bool Emulator::select(size_t program) {
  SYSTOLA_CHECK(model_ && program < model_->parts.size(), "the emulator has no program {}", program);
  selected_ = program;
  return true;
}

const Machine& Emulator::machine() const {
  if (int8_machine_) bug("the emulator runs the 8-bit core, whose memories are those of int8_machine()");
  if (!machine_) bug("the emulator has no memories before a model is loaded");
  return *machine_;
}

const int8::Machine& Emulator::int8_machine() const {
  if (!int8_machine_) bug("the emulator has not loaded a model for the 8-bit core");
  return *int8_machine_;
}

std::vector<Saturation> Emulator::saturations() const {
  std::vector<Saturation> found;
  for (int i = 0; i < std::ssize(saturated_); ++i) {
    if (saturated_[i] != 0) found.push_back({model_->layers.name(i - 1), saturated_[i]});
  }
  return found;
}

void Emulator::add_saturations(const Emulator& other) {
  SYSTOLA_CHECK(other.saturated_.size() == saturated_.size(), "the emulators ran different models");
  for (size_t i = 0; i < saturated_.size(); ++i) saturated_[i] += other.saturated_[i];
}

}  // namespace systola
