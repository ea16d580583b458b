#include "arch/isa/accumulator_hazard.h"

#include "arch/access.h"

namespace systola {

bool AccumulatorHazard::record(const Instruction& instruction) {
  if (instruction.opcode == Opcode::LoadWeights) {
    const bool takes_long = !instruction.has(kLoadWeightsZeros) && int64_t{instruction.count} >= array_size_;
    if (after_mat_mul_ && takes_long) run_ = Run::Empty;
    return false;
  }
  bool goes_wrong = false;
  for (const Access& access : Accesses(instruction)) {
    if (access.memory != Memory::Accumulator) continue;
    after_mat_mul_ = instruction.opcode == Opcode::MatMul;
    // A step is never zero, so only the first vector can extend a run and only the last can begin one.
    visit(access.first);
    if (access.writes) goes_wrong = write(access.reads);
    if (access.count == 1) continue;
    visit(access.last());
    if (access.writes) write(access.reads);
  }
  return goes_wrong;
}

void AccumulatorHazard::visit(int64_t address) {
  if (address != address_) run_ = Run::Empty;
  address_ = address;
}

bool AccumulatorHazard::write(bool adds) {
  const bool goes_wrong = adds && run_ == Run::Unsafe;
  run_ = !adds && run_ == Run::Empty ? Run::OnePlainWrite : Run::Unsafe;
  return goes_wrong;
}

}  // namespace systola
