#include "compiler/schedule/cost/tensil_cycles.h"

#include <algorithm>

#include "arch/access.h"
#include "compiler/schedule/cost/dram_model.h"

namespace systola {
namespace {

double simd_cycles(const Instruction& instruction) {
  if (!instruction.has(kSimdRead)) return 1.5;
  return instruction.has(kSimdWrite) ? kTensilSimdCycles : 2;
}

}  // namespace

std::vector<int64_t> estimate_tensil_ends(const Program& program, const Target& target) {
  const Bus& bus = target.bus;
  const double beats = cycles_per_vector(target, false);
  std::vector<int64_t> ends;
  ends.reserve(program.size() + 1);
  double now = 0;
  bool array_is_full = false;
  for (const Instruction& instruction : program) {
    const Unit unit = unit_of(instruction);
    // Whatever follows a MatMul waits for the array to empty.
    if (array_is_full && unit != Unit::Array) now += 2 * target.array_size - 1;
    array_is_full = unit == Unit::Array;
    const int64_t strided = instruction.second.stride_log2 > 0 ? instruction.count : 0;
    switch (unit) {
      case Unit::Dram0Read:
      case Unit::Dram1Read: now += instruction.count * beats + tensil_transfer_overhead(bus, strided); break;
      case Unit::Dram0Write:
      case Unit::Dram1Write:
        now += instruction.count * beats + (strided > 0 ? tensil_transfer_overhead(bus, strided) : 0);
        break;
      default: now += instruction.opcode == Opcode::Simd ? simd_cycles(instruction) : instruction.count;
    }
    ends.push_back(static_cast<int64_t>(now));
  }
  ends.push_back(static_cast<int64_t>(now + 2 * tensil_transfer_overhead(bus, 0)));
  return ends;
}

}  // namespace systola
