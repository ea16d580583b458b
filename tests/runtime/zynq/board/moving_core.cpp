#include "tests/runtime/zynq/board/moving_core.h"

#include <map>

#include "arch/isa/identity.h"
#include "tests/runtime/zynq/board/stepping_core.h"

namespace systola {
namespace {

class MovingCore final : public SteppingCore {
 public:
  MovingCore(const Architecture& arch, CoreKind kind, BusMemory& dram)
      : SteppingCore(arch), kind_(kind), dram_(&dram) {}

 private:
  bool execute(const Instruction& instruction) override {
    const NumberFormat& format = arch().format();
    if (instruction.opcode == Opcode::DataMove) {
      for (uint32_t i = 0; i < instruction.count; ++i) move(instruction, i);
    } else if (instruction.opcode == Opcode::Identify && kind_ == CoreKind::Systola) {
      Bytes& vector = at(Memory::Local, instruction.first, 0) = Bytes(arch().vector_bytes());
      const Bytes identity = identity_of(arch());
      vector[0] = identity[instruction.second.address % identity.size()];
    } else if (instruction.opcode == Opcode::Simd && instruction.simd.op == SimdOp::Increment) {
      std::vector<Scalar> lanes = format.load(at(Memory::Accumulator, instruction.second, 0));
      for (Scalar& lane : lanes) lane = format.add(lane, format.from_real(1));
      at(Memory::Accumulator, instruction.first, 0) = format.store(lanes);
    }
    return instruction.opcode != Opcode::MatMul || instruction.flags != kMatMulZeros;
  }

  void move(const Instruction& instruction, uint32_t index) {
    Bytes& local = at(Memory::Local, instruction.first, index);
    const auto in_dram = [&](Memory bank) { return physical_address(bank, address_of(instruction.second, index)); };
    switch (instruction.flow()) {
      case Flow::Dram0ToLocal: dram_->read(in_dram(Memory::Dram0), local); break;
      case Flow::Dram1ToLocal: dram_->read(in_dram(Memory::Dram1), local); break;
      case Flow::LocalToDram0: dram_->write(in_dram(Memory::Dram0), local); break;
      case Flow::LocalToDram1: dram_->write(in_dram(Memory::Dram1), local); break;
      case Flow::AccumulatorToLocal: local = at(Memory::Accumulator, instruction.second, index); break;
      case Flow::LocalToAccumulator: at(Memory::Accumulator, instruction.second, index) = local; break;
      default: break;
    }
  }

  static uint32_t address_of(Operand operand, uint32_t index) {
    return operand.address + (index << operand.stride_log2);
  }

  /// As in a RAM, high address bits are ignored, and an address past the end holds nothing.
  Bytes& at(Memory memory, Operand operand, uint32_t index) {
    const int64_t depth = arch().depth(memory);
    const int64_t address = address_of(operand, index) % (int64_t{1} << ceil_log2(depth));
    Bytes& vector = vectors_[{memory, address}];
    if (vector.empty() || address >= depth) vector.assign(arch().vector_bytes(), 0);
    return vector;
  }

  CoreKind kind_;
  BusMemory* dram_;
  std::map<std::pair<Memory, int64_t>, Bytes> vectors_;
};

}  // namespace

CoreMaker moving_core(const Architecture& arch, CoreKind kind) {
  return [arch, kind](BusMemory& dram) { return std::make_unique<MovingCore>(arch, kind, dram); };
}

}  // namespace systola
