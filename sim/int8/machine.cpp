#include "sim/int8/machine.h"

#include <algorithm>
#include <cstring>

#include "arch/int8/arithmetic.h"
#include "arch/isa/identity.h"
#include "sim/int8/kernels.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// Never zero, so that a program that relies on what it has not written goes wrong.
template <typename Vector>
void fill_with_junk(Vector& values, size_t size, int scale = 1) {
  values.resize(size);
  for (size_t i = 0; i < size; ++i) values[i] = static_cast<typename Vector::value_type>((1 + i * 37 % 61) * scale);
}

}  // namespace

Machine::Machine(const Architecture& arch)
    : identity_(identity_of(arch)), dram0_(format_of(arch.data_type)), dram1_(dram0_) {
  constexpr int kTelling = 1021;  // large enough to show in a digit
  chip_.lanes = arch.array_size;
  chip_.pitch = round_up(chip_.lanes, kPitchUnit);
  chip_.accumulator_depth = arch.accumulator_depth;
  fill_with_junk(chip_.local, arch.local_depth * chip_.lanes + kPitchUnit);
  fill_with_junk(chip_.accumulators, 2 * chip_.accumulator_depth * chip_.pitch, kTelling);
  fill_with_junk(chip_.tile, chip_.lanes / 2 * chip_.pitch);
  fill_with_junk(chip_.slopes, size_t{kTables} * kTableEntries, kTelling);
  chip_.intercepts = chip_.slopes;
  chip_.parameters.resize(kParameters * chip_.pitch);
  load_parameters(0);
}

int64_t Machine::execute(const Instruction& instruction) {
  const auto moved = [&] { return local_bytes(instruction.source.first, instruction.count); };
  SparseMemory& bank = instruction.target == 0 ? dram0_ : dram1_;
  switch (instruction.opcode) {
    case Opcode::Load: bank.read(uint64_t{instruction.number} * chip_.lanes, moved()); break;
    case Opcode::Store: bank.write(uint64_t{instruction.number} * chip_.lanes, moved()); break;
    case Opcode::MatMul:
    case Opcode::Filter:
    case Opcode::Maximum:
    case Opcode::LaneMaximum: make_sums(instruction, chip_); break;
    case Opcode::Drain:
      if (instruction.loads_constants) load_parameters(instruction.constants);
      return drain_sums(instruction, chip_);
    case Opcode::LoadTable: load_table(instruction); break;
    case Opcode::Identify:
      std::ranges::fill(moved(), 0);
      if (instruction.number < identity_.size()) moved().front() = identity_[instruction.number];
      break;
    default: break;
  }
  return 0;
}

std::span<const int8_t> Machine::local(int64_t address, int64_t count) const {
  SYSTOLA_CHECK(address >= 0 && count >= 0 && (address + count) * chip_.lanes + kPitchUnit <= chip_.local.size(),
                "{} vectors from {} are outside local memory", count, address);
  return std::span(chip_.local).subspan(address * chip_.lanes, count * chip_.lanes);
}

std::span<uint8_t> Machine::local_bytes(int64_t address, int64_t count) {
  return {reinterpret_cast<uint8_t*>(&chip_.local[address * chip_.lanes]), static_cast<size_t>(count) * chip_.lanes};
}

void Machine::load_parameters(int address) {
  const size_t lanes = chip_.lanes;
  const uint8_t* rows = local_bytes(address, kParameterRows).data();
  size_t row = 0;
  int at = 0;
  const LaneParameters layout;
  for_each_parameter(layout, [&](int32_t /*value*/, int bits) {
    // No field spans more than four bytes, and those past the last row are masked off with the rest.
    const auto bytes = [&](int k) { return rows + std::min(at / 8 + k, kParameterRows - 1) * lanes; };
    const std::array from{bytes(0), bytes(1), bytes(2), bytes(3)};
    const int unused = 32 - bits;
    const int above = unused - at % 8;
    const int64_t mask = row == kShift ? (1 << bits) - 1 : -1;
    int64_t* values = &chip_.parameters[row * chip_.pitch];
    for (size_t lane = 0; lane < lanes; ++lane) {
      const uint32_t window = from[0][lane] | from[1][lane] << 8 | from[2][lane] << 16 | uint32_t{from[3][lane]} << 24;
      values[lane] = static_cast<int32_t>(window << above) >> unused & mask;
    }
    ++row;
    at += bits;
  });
}

void Machine::load_table(const Instruction& instruction) {
  const int8_t* next = &chip_.local[instruction.source.first * chip_.lanes];
  for (size_t entry = instruction.number; entry < instruction.number + instruction.count; ++entry) {
    Line line;
    static_assert(sizeof line == kEntryBytes);
    std::memcpy(static_cast<void*>(&line), next, sizeof line);
    chip_.slopes[entry] = wrap(line.slope, kMultiplierBits);
    chip_.intercepts[entry] = wrap(line.intercept, kMultiplierBits);
    next += kEntryBytes;
  }
}

}  // namespace systola::int8
