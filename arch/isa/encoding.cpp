#include "arch/isa/encoding.h"

#include "support/error.h"

namespace systola {
namespace {

/// The three operands, as one little-endian number.
struct Operands {
  Bytes::iterator bytes;

  void put(int first_bit, int bits, uint64_t value) const {
    SYSTOLA_CHECK(value >> bits == 0, "{} does not fit an instruction field of {} bits", value, bits);
    auto next = bytes + first_bit / 8;
    for (value <<= first_bit % 8; value != 0; value >>= 8) *next++ |= static_cast<uint8_t>(value);
  }
};

uint32_t field(std::span<const uint8_t> bytes, int first_bit, int bits) {
  uint64_t value = 0;
  for (int i = ceil_div(first_bit + bits, 8) - 1; i >= first_bit / 8; --i) value = value << 8 | bytes[i];
  return static_cast<uint32_t>((value >> first_bit % 8) & ((uint64_t{1} << bits) - 1));
}

/// Where the fields start.
struct Positions {
  explicit Positions(const InstructionLayout& layout)
      : operand1(8 * layout.operand0_bytes()),
        operand2(operand1 + 8 * layout.operand1_bytes()),
        configure_value_bits(std::min(28, operand2 + 8 * layout.operand2_bytes() - 4)) {}

  int operand1;
  int operand2;
  int configure_value_bits;
};

bool counts_in_operand1(Opcode opcode) { return opcode == Opcode::LoadWeights || opcode == Opcode::LoadParameters; }

void encode(const Instruction& in, const InstructionLayout& layout, Operands out) {
  const Positions at(layout);
  out.bytes[layout.size_bytes() - 1] = static_cast<uint8_t>(static_cast<int>(in.opcode) << 4 | in.flags);
  if (in.opcode == Opcode::Configure) {
    out.put(0, 4, in.first.address);
    out.put(4, at.configure_value_bits, in.second.address);
    return;
  }
  out.put(0, layout.address0_bits, in.first.address);
  out.put(layout.address0_bits, layout.stride0_bits, in.first.stride_log2);
  if (counts_in_operand1(in.opcode)) {
    out.put(at.operand1, layout.address1_bits, in.count - 1);
    return;
  }
  out.put(at.operand1, layout.address1_bits, in.second.address);
  out.put(at.operand1 + layout.address1_bits, layout.stride1_bits, in.second.stride_log2);
  if (in.opcode != Opcode::Simd) {
    out.put(at.operand2, layout.operand2_bits, in.count - 1);
    return;
  }
  const int bits = layout.register_bits;
  out.put(at.operand2, bits, in.simd.destination);
  out.put(at.operand2 + bits, bits, in.simd.right);
  out.put(at.operand2 + 2 * bits, bits, in.simd.left);
  out.put(at.operand2 + 3 * bits, 4, static_cast<uint8_t>(in.simd.op));
}

Instruction decode(std::span<const uint8_t> bytes, const InstructionLayout& layout) {
  const Positions at(layout);
  const auto small = [&](int first_bit, int bits) { return static_cast<uint8_t>(field(bytes, first_bit, bits)); };
  Instruction out{static_cast<Opcode>(bytes.back() >> 4), static_cast<uint8_t>(bytes.back() & 15)};
  if (out.opcode == Opcode::NoOp) return out;
  if (out.opcode == Opcode::Configure) {
    out.first.address = field(bytes, 0, 4);
    out.second.address = field(bytes, 4, at.configure_value_bits);
    return out;
  }
  out.first.address = field(bytes, 0, layout.address0_bits);
  const uint32_t address1 = field(bytes, at.operand1, layout.address1_bits);
  if (out.opcode == Opcode::Simd) {
    const int bits = layout.register_bits;
    out.second.address = address1;
    out.simd = {static_cast<SimdOp>(small(at.operand2 + 3 * bits, 4)), small(at.operand2 + 2 * bits, bits),
                small(at.operand2 + bits, bits), small(at.operand2, bits)};
    return out;
  }
  out.first.stride_log2 = small(layout.address0_bits, layout.stride0_bits);
  if (counts_in_operand1(out.opcode)) {
    out.count = address1 + 1;
    return out;
  }
  out.second = {address1, small(at.operand1 + layout.address1_bits, layout.stride1_bits)};
  out.count = field(bytes, at.operand2, layout.operand2_bits) + 1;
  return out;
}

}  // namespace

InstructionLayout::InstructionLayout(const Architecture& arch)
    : stride0_bits(ceil_log2(arch.stride0_depth)),
      stride1_bits(ceil_log2(arch.stride1_depth)),
      register_bits(ceil_log2(arch.simd_registers_depth + 1)) {
  const int local = ceil_log2(arch.local_depth);
  const int other = ceil_log2(std::max({int64_t{arch.accumulator_depth}, arch.dram0_depth, arch.dram1_depth}));
  address0_bits = std::max(local, ceil_log2(arch.accumulator_depth));
  address1_bits = std::max(local, other);
  operand2_bits = std::max(std::min(local, other), 3 * register_bits + 4);
}

Bytes encode_program(std::span<const Instruction> program, const Architecture& arch) {
  const InstructionLayout layout(arch);
  Bytes bytes(program.size() * layout.size_bytes());
  auto next = bytes.begin();
  for (const Instruction& instruction : program) {
    encode(instruction, layout, {next});
    next += layout.size_bytes();
  }
  return bytes;
}

Program decode_program(std::span<const uint8_t> bytes, const Architecture& arch) {
  const InstructionLayout layout(arch);
  const size_t size = layout.size_bytes();
  if (bytes.size() % size != 0) {
    refuse(
        "the program's {} bytes are no whole number of {}-byte instructions: it is cut short, or was compiled for "
        "another architecture. Compile the model again",
        bytes.size(), size);
  }
  Program program;
  program.reserve(bytes.size() / size);
  for (size_t at = 0; at < bytes.size(); at += size) program.push_back(decode(bytes.subspan(at, size), layout));
  return program;
}

}  // namespace systola
