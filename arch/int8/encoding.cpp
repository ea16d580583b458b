#include "arch/int8/encoding.h"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "arch/int8/fields.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// An instruction's bits, which are written or read a field at a time. No field has more than 32.
class Bits {
 public:
  Bits() = default;
  explicit Bits(const uint8_t* bytes) { std::memcpy(bytes_.data(), bytes, kInstructionBytes); }

  void put(uint64_t value, int bits) {
    const uint64_t joined = window() | value << at_ % 8;
    std::memcpy(&bytes_[at_ / 8], &joined, sizeof joined);
    at_ += bits;
  }

  int64_t take(int bits) {
    const uint64_t value = window() >> at_ % 8 & ((uint64_t{1} << bits) - 1);
    at_ += bits;
    return static_cast<int64_t>(value);
  }

  void copy_to(uint8_t* bytes) const { std::memcpy(bytes, bytes_.data(), kInstructionBytes); }

 private:
  static_assert(std::endian::native == std::endian::little);

  uint64_t window() const {
    uint64_t value = 0;
    std::memcpy(&value, &bytes_[at_ / 8], sizeof value);
    return value;
  }

  std::array<uint8_t, kInstructionBytes + sizeof(uint64_t)> bytes_{};
  int at_ = 0;
};

void encode(const Instruction& instruction, std::span<uint8_t> bytes) {
  Bits bits;
  const auto put = [&]<typename Member>(const Field& field, Member member) {
    int64_t value = static_cast<int64_t>(member) - field.least;
    if constexpr (std::is_same_v<Member, int8_t>) value &= 255;
    SYSTOLA_CHECK(value >> field.bits == 0, "{} is {}, which its {} bits do not hold", field.name, value + field.least,
                  field.bits);
    bits.put(value, field.bits);
  };
  put({"opcode", kOpcodeBits}, instruction.opcode);
  put({"the unit of a wait", kUnitBits}, instruction.wait ? static_cast<int>(instruction.wait->unit) + 1 : 0);
  put({"pending", kPendingBits}, instruction.wait ? instruction.wait->pending : 0);
  for_each_field(instruction, put);
  bits.copy_to(bytes.data());
}

Instruction decode(std::span<const uint8_t> bytes) {
  Bits bits(bytes.data());
  const auto take = [&]<typename Member>(const Field& field, Member& member) {
    member = static_cast<Member>(bits.take(field.bits) + field.least);
  };
  Instruction instruction;
  int unit = 0;
  uint8_t pending = 0;
  take({"opcode", kOpcodeBits}, instruction.opcode);
  take({"the unit of a wait", kUnitBits}, unit);
  take({"pending", kPendingBits}, pending);
  if (unit != 0) instruction.wait = Wait{static_cast<Unit>(unit - 1), pending};
  for_each_field(instruction, take);
  return instruction;
}

}  // namespace

Bytes encode_program(std::span<const Instruction> program) {
  Bytes bytes(program.size() * kInstructionBytes);
  for (size_t i = 0; i < program.size(); ++i) encode(program[i], std::span(bytes).subspan(i * kInstructionBytes));
  return bytes;
}

Program decode_program(std::span<const uint8_t> bytes) {
  if (bytes.size() % kInstructionBytes != 0) {
    refuse("the program has {} bytes, but an instruction has {}; the .tprog is cut short, so compile the model again",
           bytes.size(), kInstructionBytes);
  }
  Program program;
  program.reserve(bytes.size() / kInstructionBytes);
  for (size_t at = 0; at < bytes.size(); at += kInstructionBytes) program.push_back(decode(bytes.subspan(at)));
  return program;
}

}  // namespace systola::int8
