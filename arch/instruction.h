#pragma once

#include <cstdint>
#include <vector>

namespace systola {

/// docs/instruction-set.md gives the meaning of each.
enum class Opcode : uint8_t {
  NoOp = 0,
  MatMul = 1,
  DataMove = 2,
  LoadWeights = 3,
  Simd = 4,
  Load = 5,            ///< extended only
  Drain = 6,           ///< extended only
  LoadParameters = 7,  ///< extended only
  Identify = 14,       ///< our core only; drivers send it, programs do not hold it
  Configure = 15,
};

/// Flag bits, by opcode.
constexpr uint8_t kMatMulAccumulate = 1;
constexpr uint8_t kMatMulZeros = 2;
constexpr uint8_t kLoadWeightsZeros = 1;
constexpr uint8_t kSimdRead = 1;
constexpr uint8_t kSimdWrite = 2;
constexpr uint8_t kSimdAccumulate = 4;
constexpr uint8_t kLoadAccumulate = 1;
constexpr uint8_t kDrainActivationMask = 3;
constexpr uint8_t kDrainMaximum = 4;

/// The flags of a DataMove.
enum class Flow : uint8_t {
  Dram0ToLocal = 0,
  LocalToDram0 = 1,
  Dram1ToLocal = 2,
  LocalToDram1 = 3,
  AccumulatorToLocal = 12,
  LocalToAccumulator = 13,
  LocalAddToAccumulator = 15,
};

/// The low flag bits of a Drain.
enum class DrainActivation : uint8_t { None = 0, Slope = 1, Table = 2 };

/// The flags of a LoadParameters.
enum class ParameterSet : uint8_t { Load = 0, Drain = 1, Table = 2 };

enum class SimdOp : uint8_t {
  None,
  Zero,
  Move,
  Not,
  And,
  Or,
  Increment,
  Decrement,
  Add,
  Subtract,
  Multiply,
  Abs,
  Greater,
  GreaterEqual,
  Min,
  Max,
};

enum class ConfigureRegister : uint8_t {
  Dram0Offset = 0,
  Dram0Cache = 1,
  Dram1Offset = 4,
  Dram1Cache = 5,
  Timeout = 8,
  Tracepoint = 9,
  ProgramCounter = 10,
  SampleInterval = 11,
};

/// As a source, 0 is the vector read; as a destination, no register. k is register k.
struct SimdOperation {
  SimdOp op = SimdOp::None;
  uint8_t left = 0;
  uint8_t right = 0;
  uint8_t destination = 0;

  bool operator==(const SimdOperation&) const = default;
};

/// A first vector, and a step of 2^stride_log2 between vectors.
struct Operand {
  uint32_t address = 0;
  uint8_t stride_log2 = 0;

  bool operator==(const Operand&) const = default;
};

/// One decoded instruction. Fields that its opcode does not use keep their defaults.
///
///   opcode                       first                   second                   count
///   MatMul, Load, Drain          local                   accumulator              vectors
///   DataMove                     local                   DRAM or accumulator      vectors
///   LoadWeights, LoadParameters  local                                            vectors (encoded in operand 1)
///   Simd                         accumulator to write    accumulator to read
///   Identify                     local                   index of the byte
///   Configure                    register                value
struct Instruction {
  Opcode opcode = Opcode::NoOp;
  uint8_t flags = 0;
  SimdOperation simd;
  Operand first;
  Operand second;
  uint32_t count = 1;

  bool operator==(const Instruction&) const = default;

  Flow flow() const { return static_cast<Flow>(flags); }
  bool has(uint8_t flag) const { return (flags & flag) != 0; }
};

using Program = std::vector<Instruction>;

inline Instruction mat_mul(Operand local, Operand accumulator, uint32_t count, uint8_t flags = 0) {
  return {Opcode::MatMul, flags, {}, local, accumulator, count};
}

inline Instruction data_move(Flow flow, Operand local, Operand other, uint32_t count) {
  return {Opcode::DataMove, static_cast<uint8_t>(flow), {}, local, other, count};
}

inline Instruction load_weights(Operand local, uint32_t count) {
  return {Opcode::LoadWeights, 0, {}, local, {}, count};
}

inline Instruction load_zero_weights(uint32_t count) {
  return {Opcode::LoadWeights, kLoadWeightsZeros, {}, {}, {}, count};
}

inline Instruction simd(SimdOperation operation, uint8_t flags, uint32_t write_address, uint32_t read_address) {
  return {Opcode::Simd, flags, operation, {write_address}, {read_address}};
}

inline Instruction configure(ConfigureRegister target, uint32_t value) {
  return {Opcode::Configure, 0, {}, {static_cast<uint32_t>(target)}, {value}};
}

}  // namespace systola
