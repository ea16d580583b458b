#include "tests/sim/board/faulty_core.h"

#include <utility>

#include "arch/isa/identity.h"
#include "arch/isa/program_check.h"
#include "arch/isa/units.h"
#include "sim/machine.h"
#include "support/error.h"
#include "tests/runtime/zynq/board/stepping_core.h"

namespace systola {
namespace {

class FaultyCore final : public SteppingCore {
 public:
  FaultyCore(const Architecture& arch, CoreFault fault, BusMemory& dram)
      : SteppingCore(arch), fault_(std::move(fault)), dram_(&dram), machine_(arch) {}

 private:
  bool execute(const Instruction& sent) override {
    Instruction instruction = sent;
    const bool is_struck = fault_.strikes(sent);
    if (is_struck && fault_.misreads) fault_.misreads(instruction);
    if ((is_struck && fault_.hangs) || !is_legal(instruction)) return false;

    std::vector<std::pair<int64_t, Bytes>> intact;
    const auto corrupt = [&](bool Access::*direction) {
      for (const Access& access : Accesses(instruction)) {
        if (!is_struck || !fault_.corrupts || access.memory != Memory::Local || !(access.*direction)) continue;
        for (int64_t i = 0; i < access.count; ++i) {
          const int64_t address = access.first + i * access.step;
          std::vector<Scalar> lanes = arch().format().load(get(address));
          if (!access.writes) intact.emplace_back(address, get(address));
          fault_.corrupts(i, lanes);
          put(address, arch().format().store(lanes));
        }
      }
    };
    corrupt(&Access::reads);
    run(instruction);
    corrupt(&Access::writes);
    for (const auto& [address, bytes] : intact) put(address, bytes);
    return true;
  }

  bool is_legal(const Instruction& instruction) const try {
    if (instruction.opcode != Opcode::Identify) check_program({&instruction, 1}, arch());
    return true;
  } catch (const UserError&) {
    return false;
  }

  void run(const Instruction& instruction) {
    Bytes vector(arch().vector_bytes());
    if (instruction.opcode == Opcode::Identify) {
      vector[0] = identity_of(arch()).at(instruction.second.address % kIdentityBytes);
      return put(instruction.first.address, vector);
    }
    if (!spec_of(unit_of(instruction)).uses_dram()) return void(machine_.execute(instruction));
    for (const Access& access : Accesses(instruction)) {
      for (int64_t i = 0; access.memory != Memory::Local && i < access.count; ++i) {
        const uint32_t address = physical_address(access.memory, access.first + i * access.step);
        const int64_t local = instruction.first.address + (i << instruction.first.stride_log2);
        if (access.writes) dram_->write(address, get(local));
        if (access.reads && dram_->read(address, vector)) put(local, vector);
      }
    }
  }

  // The machine's own DRAM is the way to its local memory.

  Bytes get(int64_t address) {
    machine_.execute(data_move(Flow::LocalToDram0, {static_cast<uint32_t>(address)}, {}, 1));
    Bytes vector(arch().vector_bytes());
    machine_.dram(Memory::Dram0).read(0, vector);
    return vector;
  }

  void put(int64_t address, const Bytes& vector) {
    machine_.dram(Memory::Dram0).write(0, vector);
    machine_.execute(data_move(Flow::Dram0ToLocal, {static_cast<uint32_t>(address)}, {}, 1));
  }

  CoreFault fault_;
  BusMemory* dram_;
  Machine machine_;
};

}  // namespace

CoreMaker faulty_core(const Architecture& arch, const CoreFault& fault) {
  return [arch, fault](BusMemory& dram) { return std::make_unique<FaultyCore>(arch, fault, dram); };
}

}  // namespace systola
