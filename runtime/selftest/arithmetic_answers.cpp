// The known answers of the parts that compute. Each program loads its input to the start of local memory, leaves its
// results there, and stores them.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "arch/extended.h"
#include "arch/isa/units.h"
#include "arch/target.h"
#include "runtime/selftest/known_answers.h"

namespace systola {
namespace {

/// The vectors that most trials work on.
constexpr uint32_t kRows = 8;

Scalar simd_result(SimdOp op, Scalar a, Scalar b, const NumberFormat& format) {
  const Scalar one = format.from_real(1);
  const auto held = [&](int64_t value) { return static_cast<Scalar>(saturate(value, format.bits)); };
  switch (op) {
    case SimdOp::Move: return a;
    case SimdOp::Not: return a == 0 ? one : 0;
    case SimdOp::And: return a != 0 && b != 0 ? one : 0;
    case SimdOp::Or: return a != 0 || b != 0 ? one : 0;
    case SimdOp::Increment: return format.add(a, one);
    case SimdOp::Decrement: return format.add(a, -one);
    case SimdOp::Add: return format.add(a, b);
    case SimdOp::Subtract: return held(int64_t{a} - b);
    case SimdOp::Multiply: return format.mac(a, b, 0);
    case SimdOp::Abs: return static_cast<Scalar>(sign_extend(std::abs(int64_t{a}), format.bits));
    case SimdOp::Greater: return a > b ? one : 0;
    case SimdOp::GreaterEqual: return a >= b ? one : 0;
    case SimdOp::Min: return std::min(a, b);
    case SimdOp::Max: return std::max(a, b);
    default: return 0;
  }
}

class Arithmetic {
 public:
  explicit Arithmetic(const Architecture& arch)
      : target_(arch), format_(arch.format()), lanes_(arch.array_size), noise_(arch) {}

  std::vector<KnownAnswer> all() {
    std::vector<KnownAnswer> answers = {additions(), simd_operations()};
    if (target_.has(Capability::ScaledLoad)) answers.push_back(scaled_load());
    if (target_.has(Capability::Drain)) {
      for (const auto activation : {DrainActivation::None, DrainActivation::Slope, DrainActivation::Table}) {
        answers.push_back(drained(activation));
      }
    }
    answers.insert(answers.end(), {zero_products(), biases()});
    // Products must mostly stay in range, so each side has its high bits tried against small values of the other.
    const int product_bits = format_.bits + format_.fraction_bits - ceil_log2(lanes_) / 2;
    const int narrow_bits = std::max(product_bits - format_.bits, 2);
    answers.insert(answers.end(), {products(product_bits / 2, product_bits / 2), products(format_.bits, narrow_bits),
                                   products(narrow_bits, format_.bits)});
    return answers;
  }

 private:
  /// Appends vectors to the input, and gives their address in local memory.
  Operand add(const std::vector<Scalar>& vectors) {
    const Operand first{static_cast<uint32_t>(input_.size() / lanes_)};
    input_.insert(input_.end(), vectors.begin(), vectors.end());
    return first;
  }

  Scalar at(Operand first, uint32_t row, uint32_t lane) const { return input_[(first.address + row) * lanes_ + lane]; }

  /// Uses up the input. `result(row, lane)` is what the body must leave in local memory.
  template <typename Result>
  KnownAnswer finish(Unit unit, const char* task, Program body, uint32_t rows, Result result) {
    KnownAnswer answer{spec_of(unit).name, task, std::move(body)};
    for (uint32_t i = 0; i < rows * lanes_; ++i) answer.expected.push_back(result(i / lanes_, i % lanes_));
    answer.program.insert(answer.program.begin(), data_move(Flow::Dram0ToLocal, {}, {}, add({}).address));
    answer.program.push_back(data_move(Flow::LocalToDram0, {}, {}, rows));
    answer.input = std::exchange(input_, {});
    return answer;
  }

  static Instruction fill_accumulators(Operand from) { return data_move(Flow::LocalToAccumulator, from, {}, kRows); }
  static Instruction read_accumulators() { return data_move(Flow::AccumulatorToLocal, {}, {}, kRows); }

  Scalar from_wide(int64_t sum) const { return narrow(sign_extend(sum, target_.types.accumulator.bits), format_); }

  KnownAnswer additions() {
    const Operand a = add(noise_.vectors(kRows, format_.bits - 1));
    const Operand b = add(noise_.vectors(kRows, format_.bits - 1));
    return finish(Unit::Vector, "adding to the accumulators",
                  {fill_accumulators(a), data_move(Flow::LocalAddToAccumulator, b, {}, kRows), read_accumulators()},
                  kRows, [&](uint32_t row, uint32_t lane) { return at(a, row, lane) + at(b, row, lane); });
  }

  /// Each operation on each of several pairs, of which the last is all zeros on the left.
  KnownAnswer simd_operations() {
    constexpr uint32_t kPairs = 3;
    constexpr auto kFirst = static_cast<uint32_t>(SimdOp::Move);
    constexpr uint32_t kOperations = static_cast<uint32_t>(SimdOp::Max) + 1 - kFirst;
    add(noise_.vectors(2));
    add(noise_.vectors(2, (format_.bits + format_.fraction_bits) / 2));
    add(std::vector<Scalar>(lanes_));
    add(noise_.vectors(1));
    const auto op_of = [](uint32_t row) { return static_cast<SimdOp>(kFirst + row % kOperations); };
    const auto pair_of = [](uint32_t row) { return 2 * (row / kOperations); };
    Program body = {data_move(Flow::LocalToAccumulator, {}, {}, 2 * kPairs)};
    for (uint32_t row = 0; row < kPairs * kOperations; ++row) {
      if (row % kOperations == 0) body.push_back(simd({SimdOp::Move, 0, 0, 1}, kSimdRead, 0, pair_of(row) + 1));
      body.push_back(simd({op_of(row), 0, 1, 0}, kSimdRead | kSimdWrite, 2 * kPairs + row, pair_of(row)));
    }
    body.push_back(data_move(Flow::AccumulatorToLocal, {}, {2 * kPairs}, kPairs * kOperations));
    return finish(Unit::Vector, "doing each SIMD operation", body, kPairs * kOperations,
                  [&](uint32_t row, uint32_t lane) {
                    return simd_result(op_of(row), at({}, pair_of(row), lane), at({}, pair_of(row) + 1, lane), format_);
                  });
  }

  /// Adds rows whose lanes are each made by `lane_rows()`.
  template <typename LaneRows>
  Operand add_parameters(LaneRows lane_rows) {
    std::vector<Scalar> rows;
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      const auto values = lane_rows();
      rows.resize(values.size() * lanes_);
      for (size_t row = 0; row < values.size(); ++row) rows[row * lanes_ + lane] = values[row];
    }
    return add(rows);
  }

  static Instruction load_parameters(ParameterSet set, Operand from) {
    return {
        Opcode::LoadParameters, static_cast<uint8_t>(set), {}, from, {}, static_cast<uint32_t>(parameter_rows(set))};
  }

  KnownAnswer scaled_load() {
    const Operand a = add(noise_.vectors(kRows, format_.bits - 1));
    const Operand b = add(noise_.vectors(kRows, format_.bits - 1));
    const Operand scale =
        add_parameters([&] { return split_long(noise_.number(format_.fraction_bits + 1), format_.bits); });
    return finish(Unit::Vector, "scaling with Load",
                  {load_parameters(ParameterSet::Load, scale),
                   {Opcode::Load, 0, {}, a, {}, kRows},
                   {Opcode::Load, kLoadAccumulate, {}, b, {}, kRows},
                   read_accumulators()},
                  kRows, [&](uint32_t row, uint32_t lane) {
                    const int64_t multiplier = join_long(at(scale, 0, lane), at(scale, 1, lane), format_.bits);
                    return from_wide((at(a, row, lane) + at(b, row, lane)) * multiplier);
                  });
  }

  /// With the table it also pools, against its own input.
  KnownAnswer drained(DrainActivation activation) {
    const int bits = format_.bits;
    const Operand x = add(noise_.vectors(kRows));
    const Operand parameters = add_parameters([&] {
      const auto high = static_cast<Scalar>(7 << (bits - 4));
      const int shift = std::max(format_.fraction_bits - kDrainGuardBits, 0) + (noise_.number(2) & 1);
      return drain_rows({shift, noise_.number(bits), noise_.number(bits), noise_.number(bits - 2), -high, high}, bits);
    });
    Program body = {fill_accumulators(x), load_parameters(ParameterSet::Drain, parameters)};
    const bool has_table = activation == DrainActivation::Table;
    const Operand table = add(noise_.vectors(has_table ? kTableParameterRows : 0, bits - 2));
    if (has_table) body.push_back(load_parameters(ParameterSet::Table, table));
    const auto flags = static_cast<uint8_t>(static_cast<uint8_t>(activation) | (has_table ? kDrainMaximum : 0));
    body.push_back({Opcode::Drain, flags, {}, x, {}, kRows});
    return finish(Unit::Vector, "rescaling with Drain", body, kRows, [&](uint32_t row, uint32_t lane) {
      const auto lane_of = [&](Operand rows) { return [this, rows, lane](int r) { return at(rows, r, lane); }; };
      const Scalar value = drain(widen(at(x, row, lane), format_), drain_parameters(lane_of(parameters), bits),
                                 activation, lane_of(table), bits);
      return has_table ? std::max(value, at(x, row, lane)) : value;
    });
  }

  /// The array by itself: no weight comes from memory.
  KnownAnswer zero_products() {
    const Operand sums = add(noise_.vectors(kRows));
    const Operand x = add(noise_.vectors(kRows));
    return finish(Unit::Array, "adding products of zero weights",
                  {fill_accumulators(sums), load_zero_weights(lanes_ + 1), mat_mul(x, {}, kRows, kMatMulAccumulate),
                   read_accumulators()},
                  kRows, [&](uint32_t row, uint32_t lane) { return at(sums, row, lane); });
  }

  /// The weight loader by itself: nothing is multiplied.
  KnownAnswer biases() {
    const Operand rows = add(noise_.vectors(kRows));
    Program body = {load_zero_weights(lanes_ + 1)};
    for (uint32_t row = 0; row < kRows; ++row) {
      body.insert(body.end(), {load_weights({kRows - 1 - row}, 1), mat_mul({}, {row}, 1, kMatMulZeros)});
    }
    body.push_back(read_accumulators());
    return finish(Unit::Weights, "loading biases", body, kRows,
                  [&](uint32_t row, uint32_t lane) { return at(rows, kRows - 1 - row, lane); });
  }

  KnownAnswer products(int input_bits, int weight_bits) {
    const Operand x = add(noise_.vectors(kRows, input_bits));
    const Operand weights = add(noise_.vectors(lanes_ + 1, weight_bits));
    return finish(Unit::Array, "multiplying",
                  {load_weights(weights, lanes_ + 1), mat_mul(x, {}, kRows), read_accumulators()}, kRows,
                  [&](uint32_t row, uint32_t lane) {
                    Scalar rounded = at(weights, 0, lane);
                    uint64_t exact = widen(rounded, format_);  // wraps, as wide sums do
                    for (uint32_t i = 0; i < lanes_; ++i) {
                      rounded = format_.mac(at(x, row, i), at(weights, i + 1, lane), rounded);
                      exact += int64_t{at(x, row, i)} * at(weights, i + 1, lane);
                    }
                    return target_.has(Capability::WideSums) ? from_wide(static_cast<int64_t>(exact)) : rounded;
                  });
  }

  Target target_;
  NumberFormat format_;
  uint32_t lanes_;
  Noise noise_;
  std::vector<Scalar> input_;
};

}  // namespace

std::vector<KnownAnswer> arithmetic_answers(const Architecture& arch) { return Arithmetic(arch).all(); }

}  // namespace systola
