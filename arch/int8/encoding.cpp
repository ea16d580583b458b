#include "arch/int8/encoding.h"

#include <type_traits>

#include "arch/int8/fields.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// Calls `visit(byte, bit of the byte, bit of the field)` for the next bits of an instruction.
template <typename Visit>
void advance(int& at, int bits, Visit visit) {
  for (int bit = 0; bit < bits; ++bit, ++at) visit(at / 8, at % 8, bit);
}

void encode(const Instruction& instruction, std::span<uint8_t> bytes) {
  int at = 0;
  const auto put = [&]<typename Member>(const Field& field, Member member) {
    int64_t value = static_cast<int64_t>(member) - field.least;
    if constexpr (std::is_same_v<Member, int8_t>) value &= 255;
    SYSTOLA_CHECK(value >> field.bits == 0, "{} is {}, which its {} bits do not hold", field.name, value + field.least,
                  field.bits);
    advance(at, field.bits, [&](int byte, int place, int bit) { bytes[byte] |= (value >> bit & 1) << place; });
  };
  put({"opcode", kOpcodeBits}, instruction.opcode);
  put({"the unit of a wait", kUnitBits}, instruction.wait ? static_cast<int>(instruction.wait->unit) + 1 : 0);
  put({"pending", kPendingBits}, instruction.wait ? instruction.wait->pending : 0);
  for_each_field(instruction, put);
}

Instruction decode(std::span<const uint8_t> bytes) {
  int at = 0;
  const auto take = [&]<typename Member>(const Field& field, Member& member) {
    int64_t value = 0;
    advance(at, field.bits, [&](int byte, int place, int bit) { value |= int64_t{bytes[byte] >> place & 1} << bit; });
    member = static_cast<Member>(value + field.least);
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
