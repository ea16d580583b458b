#include "sim/machine.h"

#include <algorithm>

#include "arch/access.h"
#include "arch/extended.h"
#include "arch/target.h"
#include "sim/emulator/multiply.h"
#include "sim/emulator/simd_operation.h"
#include "support/error.h"

namespace systola {
namespace {

/// Whether a drain's result lies on a bound that the layer asked for, so that saturating on the way lost nothing.
bool is_clamped(Scalar result, const DrainParameters& parameters, int bits) {
  const auto has_room = [&](int64_t beyond) { return saturate(beyond, bits) == beyond; };
  return (result == parameters.low && has_room(result - 1)) || (result == parameters.high && has_room(result + 1));
}

}  // namespace

Machine::Machine(const Architecture& arch)
    : arch_(arch),
      format_(Target(arch).types.activation),
      lanes_(arch.array_size),
      pitch_(round_up(lanes_, kHostLanes)),
      dram0_(format_),
      dram1_(dram0_) {
  const Target target(arch);
  weight_format_ = target.types.weight;
  parameter_bits_ = target.types.parameter.bits;
  sum_bits_ = target.types.accumulator.bits;
  has_wide_sums_ = target.has(Capability::WideSums);
  const auto junk = [&](int64_t vectors) {
    std::vector<Scalar> values(vectors * pitch_);
    for (size_t start = 0; start < values.size(); start += pitch_) {
      for (size_t at = start; at < start + lanes_; ++at) values[at] = junk_scalar(format_, static_cast<int64_t>(at));
    }
    return values;
  };
  // The vector past the end of local memory is the zeros that instructions can read in its place.
  local_ = junk(arch.local_depth);
  local_.resize(local_.size() + pitch_);
  for (const Scalar value : junk(arch.accumulator_depth)) {
    accumulators_.push_back(has_wide_sums_ ? widen(value, format_) : value);
  }
  for (const Scalar value : junk(arch.array_size + 1)) weights_.push_back(format_.to_real(value));
  registers_ = junk(arch.simd_registers_depth + 2);
  for (size_t set = 0; set < parameters_.size(); ++set) {
    parameters_.at(set) = junk(parameter_rows(static_cast<ParameterSet>(set)));
  }
}

int64_t Machine::execute(const Instruction& instruction) {
  saturated_ = 0;
  switch (instruction.opcode) {
    case Opcode::MatMul: multiply(instruction); break;
    case Opcode::DataMove: move(instruction); break;
    case Opcode::LoadWeights: push_weights(instruction); break;
    case Opcode::Simd: run_simd(instruction); break;
    case Opcode::Load: load(instruction); break;
    case Opcode::Drain: drain_accumulators(instruction); break;
    case Opcode::LoadParameters: load_parameters(instruction); break;
    default: break;
  }
  return saturated_;
}

std::vector<int64_t> Machine::read(Memory memory, int64_t address, int64_t count) const {
  SYSTOLA_CHECK(address >= 0 && count >= 0 && address + count <= arch_.depth(memory),
                "{} vectors from {} are outside the memory", count, address);
  if (memory == Memory::Dram0 || memory == Memory::Dram1) {
    const auto values = format_.load(dram(memory).read(address * arch_.vector_bytes(), count * arch_.vector_bytes()));
    return {values.begin(), values.end()};
  }
  std::vector<int64_t> values(count * lanes_);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t at = (address + i / lanes_) * pitch_ + i % lanes_;
    values[i] = memory == Memory::Local ? local_[at] : sign_extend(accumulators_[at], sum_bits_);
  }
  return values;
}

void Machine::multiply(const Instruction& instruction) {
  const bool zeros = instruction.has(kMatMulZeros);
  const auto step = [&](Operand operand) { return pitch_ << operand.stride_log2; };
  saturated_ = multiply_vectors({.inputs = zeros ? &local_[local_.size() - pitch_] : local(instruction.first, 0),
                                 .input_step = zeros ? 0 : step(instruction.first),
                                 .accumulators = accumulator(instruction.second, 0),
                                 .accumulator_step = step(instruction.second),
                                 .count = instruction.count,
                                 .adds = instruction.has(kMatMulAccumulate),
                                 .weights = weights_.data(),
                                 .lanes = lanes_,
                                 .pitch = pitch_},
                                format_, has_wide_sums_);
}

void Machine::push_weights(const Instruction& instruction) {
  const int64_t rows = std::min<int64_t>(instruction.count, arch_.array_size + 1);
  std::shift_right(weights_.begin(), weights_.end(), static_cast<int64_t>(rows * pitch_));
  if (instruction.has(kLoadWeightsZeros)) {
    std::fill_n(weights_.begin(), rows * pitch_, 0);
    return;
  }
  const double last_place = weight_format_.to_real(1);
  for (int64_t row = 0; row < rows; ++row) {
    const std::span source(local(instruction.first, row), lanes_);
    double* target = &weights_[row * pitch_];
    if (format_.is_float()) {
      std::ranges::transform(source, target, [](Scalar value) { return std::bit_cast<float>(value); });
    } else {
      std::ranges::transform(source, target, [=](Scalar value) { return value * last_place; });
    }
  }
}

void Machine::move(const Instruction& instruction) {
  const Flow flow = instruction.flow();
  for (const Access& access : Accesses(instruction)) {
    if (access.memory != Memory::Dram0 && access.memory != Memory::Dram1) continue;
    move_dram(instruction, access.memory, access.reads);
    return;
  }
  for (int64_t i = 0; i < instruction.count; ++i) {
    Scalar* near = local(instruction.first, i);
    int64_t* far = accumulator(instruction.second, i);
    if (flow == Flow::AccumulatorToLocal) {
      read_accumulator(far, near);
    } else {
      write_accumulator(near, far, flow == Flow::LocalAddToAccumulator);
    }
  }
}

void Machine::move_dram(const Instruction& instruction, Memory bank, bool to_local) {
  const size_t vector_bytes = lanes_ * format_.stored_bytes;
  // Vectors that are contiguous on both sides move as one run.
  const bool contiguous = instruction.first.stride_log2 == 0 && instruction.second.stride_log2 == 0 && pitch_ == lanes_;
  const int64_t run = contiguous ? instruction.count : 1;
  for (int64_t i = 0; i < instruction.count; i += run) {
    const std::span values(local(instruction.first, i), run * lanes_);
    const uint64_t address = offset(instruction.second, i) / pitch_ * vector_bytes;
    if (to_local) {
      std::ranges::copy(format_.load(dram(bank).read(address, run * vector_bytes)), values.begin());
    } else {
      dram(bank).write(address, format_.store(values));
    }
  }
}

void Machine::run_simd(const Instruction& instruction) {
  const SimdOperation& operation = instruction.simd;
  if (operation.op == SimdOp::None) return;
  const auto reg = [&](int number) { return &registers_[number * pitch_]; };
  if (instruction.has(kSimdRead)) read_accumulator(accumulator(instruction.second, 0), reg(0));
  Scalar* result = reg(operation.destination);
  saturated_ += apply_simd(operation.op, format_, reg(operation.left), reg(operation.right), {result, lanes_});
  if (instruction.has(kSimdWrite)) {
    write_accumulator(result, accumulator(instruction.first, 0), instruction.has(kSimdAccumulate));
  }
}

void Machine::load(const Instruction& instruction) {
  const Scalar* low = parameter_row(ParameterSet::Load, 0);
  const Scalar* high = parameter_row(ParameterSet::Load, 1);
  const bool adds = instruction.has(kLoadAccumulate);
  for (int64_t i = 0; i < instruction.count; ++i) {
    const Scalar* source = local(instruction.first, i);
    int64_t* target = accumulator(instruction.second, i);
    for (size_t lane = 0; lane < lanes_; ++lane) {
      const int64_t product = int64_t{source[lane]} * join_long(low[lane], high[lane], parameter_bits_);
      target[lane] = product + (adds ? sign_extend(target[lane], sum_bits_) : 0);
    }
  }
}

void Machine::drain_accumulators(const Instruction& instruction) {
  const auto activation = static_cast<DrainActivation>(instruction.flags & kDrainActivationMask);
  const int bits = format_.bits;
  for (size_t lane = 0; lane < lanes_; ++lane) {
    const auto row = [&](int number) { return parameter_row(ParameterSet::Drain, number)[lane]; };
    const auto table_row = [&](int number) { return parameter_row(ParameterSet::Table, number)[lane]; };
    const DrainParameters parameters = drain_parameters(row, parameter_bits_);
    const auto slope_at = [&](Scalar value) {
      if (activation == DrainActivation::Table) return table_row(2 * table_entry(value, bits) + 1);
      return activation == DrainActivation::Slope && value < 0 ? parameters.slope : 1;
    };
    for (int64_t i = 0; i < instruction.count; ++i) {
      const int64_t sum = sign_extend(accumulator(instruction.second, i)[lane], sum_bits_);
      const Scalar result = drain(sum, parameters, activation, table_row, bits);
      const int64_t rescaled = drain_rescale(sum, parameters, bits);
      const auto held = static_cast<Scalar>(saturate(rescaled, bits));
      if (held != rescaled && slope_at(held) != 0 && !is_clamped(result, parameters, bits)) ++saturated_;
      Scalar& target = local(instruction.first, i)[lane];
      target = instruction.has(kDrainMaximum) ? std::max(target, result) : result;
    }
  }
}

void Machine::load_parameters(const Instruction& instruction) {
  for (int64_t row = 0; row < instruction.count; ++row) {
    std::copy_n(local(instruction.first, row), lanes_, &parameters_.at(instruction.flags)[row * pitch_]);
  }
}

void Machine::read_accumulator(const int64_t* source, Scalar* target) {
  if (!has_wide_sums_) {
    std::transform(source, source + lanes_, target, [](int64_t value) { return static_cast<Scalar>(value); });
    return;
  }
  for (size_t lane = 0; lane < lanes_; ++lane) {
    const int64_t sum = sign_extend(source[lane], sum_bits_);
    target[lane] = narrow(sum, format_);
    saturated_ += static_cast<int>(target[lane] != shift_right_to_even(sum, format_.fraction_bits));
  }
}

void Machine::write_accumulator(const Scalar* source, int64_t* target, bool adds) {
  if (has_wide_sums_) {
    for (size_t lane = 0; lane < lanes_; ++lane) {
      target[lane] = widen(source[lane], format_) + (adds ? sign_extend(target[lane], sum_bits_) : 0);
    }
    return;
  }
  if (adds) {
    Scalar* sum = &registers_[registers_.size() - pitch_];
    read_accumulator(target, sum);
    saturated_ += apply_simd(SimdOp::Add, format_, sum, source, {sum, lanes_});
    source = sum;
  }
  std::copy_n(source, lanes_, target);
}

}  // namespace systola
