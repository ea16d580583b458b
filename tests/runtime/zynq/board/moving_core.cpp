#include "tests/runtime/zynq/board/moving_core.h"

#include <array>

#include "arch/isa/encoding.h"
#include "arch/isa/identity.h"
#include "runtime/driver/driver_program.h"

namespace systola {
namespace {

class MovingCore final : public BoardCore {
 public:
  MovingCore(const Architecture& arch, CoreKind kind, BusMemory& dram)
      : arch_(arch), kind_(kind), dram_(&dram), instruction_bytes_(InstructionLayout(arch).size_bytes()) {}

  void offer(std::span<const uint8_t> bytes) override { stream_.insert(stream_.end(), bytes.begin(), bytes.end()); }
  bool has_taken_all() const override { return stream_.size() - taken_ < instruction_bytes_; }

  void advance() override {
    for (int i = 0; i < 1000 && !has_taken_all(); ++i, taken_ += instruction_bytes_) {
      const Instruction next = decode_program(std::span(stream_).subspan(taken_, instruction_bytes_), arch_).front();
      if (next.opcode == Opcode::MatMul && next.flags == kMatMulZeros) return;
      execute(next);
    }
  }

 private:
  void execute(const Instruction& instruction) {
    const NumberFormat& format = arch_.format();
    if (instruction.opcode == Opcode::Configure) {
      registers_.at(instruction.first.address) = instruction.second.address;
    } else if (instruction.opcode == Opcode::DataMove) {
      for (uint32_t i = 0; i < instruction.count; ++i) move(instruction, i);
    } else if (instruction.opcode == Opcode::Identify && kind_ == CoreKind::Systola) {
      Bytes& vector = at(Memory::Local, instruction.first, 0) = Bytes(arch_.vector_bytes());
      vector[0] = identity_of(arch_).at(instruction.second.address % kIdentityBytes);
    } else if (instruction.opcode == Opcode::Simd && instruction.simd.op == SimdOp::Increment) {
      std::vector<Scalar> lanes = format.load(at(Memory::Accumulator, instruction.second, 0));
      for (Scalar& lane : lanes) lane = format.add(lane, format.from_real(1));
      at(Memory::Accumulator, instruction.first, 0) = format.store(lanes);
    }
  }

  void move(const Instruction& instruction, uint32_t index) {
    Bytes& local = at(Memory::Local, instruction.first, index);
    const auto in_dram = [&](ConfigureRegister offset) {
      return registers_.at(static_cast<size_t>(offset)) * kDramAlignmentBytes +
             address_of(instruction.second, index) * arch_.vector_bytes();
    };
    switch (instruction.flow()) {
      case Flow::Dram0ToLocal: dram_->read(in_dram(ConfigureRegister::Dram0Offset), local); break;
      case Flow::Dram1ToLocal: dram_->read(in_dram(ConfigureRegister::Dram1Offset), local); break;
      case Flow::LocalToDram0: dram_->write(in_dram(ConfigureRegister::Dram0Offset), local); break;
      case Flow::LocalToDram1: dram_->write(in_dram(ConfigureRegister::Dram1Offset), local); break;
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
    const int64_t depth = arch_.depth(memory);
    const int64_t address = address_of(operand, index) % (int64_t{1} << ceil_log2(depth));
    Bytes& vector = vectors_[{memory, address}];
    if (vector.empty() || address >= depth) vector.assign(arch_.vector_bytes(), 0);
    return vector;
  }

  Architecture arch_;
  CoreKind kind_;
  BusMemory* dram_;
  size_t instruction_bytes_;
  Bytes stream_;
  size_t taken_ = 0;
  std::array<uint32_t, 16> registers_{};
  std::map<std::pair<Memory, int64_t>, Bytes> vectors_;
};

}  // namespace

CoreMaker moving_core(const Architecture& arch, CoreKind kind) {
  return [arch, kind](BusMemory& dram) { return std::make_unique<MovingCore>(arch, kind, dram); };
}

}  // namespace systola
