#include "sim/emulator.h"

#include "arch/artifacts/programs.h"
#include "arch/isa/encoding.h"
#include "arch/isa/program_check.h"
#include "runtime/loader/driver_program.h"
#include "sim/emulator/entries.h"
#include "support/error.h"

namespace systola {

struct Emulator::Model {
  Program program;
  std::vector<ProgramPart> parts;  ///< their bytes are not kept
  LayerMap layers;
  int vector_bytes;
};

void Emulator::load(const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  model_ = std::make_shared<Model>(
      Model{checked_program(artifacts), program_parts(artifacts), LayerMap(artifacts.metadata), arch.vector_bytes()});
  selected_ = 0;
  Machine& machine = machine_.emplace(arch);
  write_constants(machine.dram(Memory::Dram1), 0, artifacts);
  for (const Instruction& instruction : decode_program(constants_preload(artifacts), arch))
    machine.execute(instruction);
  saturated_.assign(model_->layers.layer_count() + 1, 0);
}

void Emulator::start(const std::vector<Bytes>& inputs) {
  if (!machine_) bug("the emulator was started before a model was loaded");
  Machine& machine = *machine_;
  const ProgramPart& part = model_->parts[selected_];
  write_entries(machine.dram(Memory::Dram0), 0, part.inputs, model_->vector_bytes, inputs);
  for (int64_t index = part.first_instruction; index < part.first_instruction + part.instructions; ++index) {
    const Instruction& instruction = model_->program[index];
    const int64_t saturated = machine.execute(instruction);
    if (saturated != 0) saturated_[model_->layers.layer_of(index) + 1] += saturated;
    if (observer_) observer_(index, instruction, machine);
  }
}

std::vector<Bytes> Emulator::finish() {
  const SparseMemory& dram = machine().dram(Memory::Dram0);
  return read_entries(dram, 0, model_->parts[selected_].outputs, model_->vector_bytes);
}

bool Emulator::select(size_t program) {
  SYSTOLA_CHECK(model_ && program < model_->parts.size(), "the emulator has no program {}", program);
  selected_ = program;
  return true;
}

const Machine& Emulator::machine() const {
  if (!machine_) bug("the emulator has no memories before a model is loaded");
  return *machine_;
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
