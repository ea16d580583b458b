#include "tests/sim/random_program.h"

#include <array>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>

#include "arch/extended.h"
#include "arch/isa/accumulator_hazard.h"
#include "arch/isa/encoding.h"

namespace systola {
namespace {

struct Window {
  int first = 0;
  int size = 0;

  int end() const { return first + size; }
};

class Generator {
 public:
  Generator(const Architecture& arch, uint64_t seed, bool obeys_tensil)
      : arch_(arch), format_(arch.format()), obeys_tensil_(obeys_tensil), random_(seed), hazard_(arch) {
    const int size = std::array{3, 8, 8, 24, 24, 80, 80, 600}.at(below(8));
    local_ = window(size + arch.array_size + kDrainParameterRows, arch.local_depth - 1, arch.local_bank_depth());
    accumulators_ = window(size, arch.accumulator_depth, arch.accumulator_bank_depth());
    const int dram_size = std::max(local_.size, accumulators_.size);
    for (Window& bank : dram_) bank = window(dram_size, dram_size + 600, 4096 / arch.vector_bytes());
    dump_end_ = dram_[0].end();
    longest_ = std::array{2, 6, 20, 300}.at(below(4));
    wildness_ = std::array{0, 0, 1, 4, 32}.at(below(5));
    for (int i = 0; i < kKinds; ++i) mix_.insert(mix_.end(), 1 + below(3) * below(4), i);
    if (!arch.is_extended()) std::erase_if(mix_, [](int kind) { return kind >= kStockKinds; });
  }

  RandomCase generate() {
    RandomCase result{.artifacts = {.name = "random", .arch = arch_}, .inputs = {format_.store(values(dram_[0].size))}};
    constants_ = values(dram_[1].size);
    define_state();
    for (int left = longest_ > 100 ? 60 : 300; left > 0; --left) add_random();
    dump_state();
    result.artifacts.program = encode_program(program_, arch_);
    result.artifacts.constants = {{dram_[1].first, format_.store(constants_)}};
    result.artifacts.inputs = {{"x", dram_[0].first, dram_[0].size}};
    result.artifacts.outputs = {{"state", dram_[0].first, dump_end_ - dram_[0].first}};
    return result;
  }

 private:
  enum Kind {
    kMatMul,
    kWeights,
    kDram,
    kMove,
    kSimd,
    kOther,
    kStockKinds,
    kLoad = kStockKinds,
    kDrain,
    kParameters,
    kKinds
  };

  int below(int64_t limit) { return static_cast<int>(random_() % limit); }
  bool chance(int in) { return below(in) == 0; }
  Scalar any_value(int bits) { return static_cast<Scalar>(sign_extend(static_cast<int64_t>(random_()), bits)); }
  static Operand at(int address) { return {static_cast<uint32_t>(address)}; }

  /// Most windows straddle a boundary, or touch an end of the memory.
  Window window(int size, int depth, int boundary) {
    size = std::min(size, depth);
    const int first = chance(4) ? below(depth) : boundary * below(depth / boundary + 2) - below(size);
    return {std::clamp(first, 0, depth - size), size};
  }

  /// Mostly so small that sums do not saturate, which would hide what went into them.
  Scalar value() {
    if (below(64) >= wildness_) return chance(8) ? 0 : any_value(format_.fraction_bits + 1 - below(3));
    const auto lowest = static_cast<Scalar>(saturate(INT64_MIN, format_.bits));
    return std::array{lowest, ~lowest, -1, any_value(format_.bits)}.at(below(4));
  }

  std::vector<Scalar> values(int vectors) {
    std::vector<Scalar> all(static_cast<size_t>(vectors) * arch_.array_size);
    for (Scalar& one : all) one = value();
    return all;
  }

  int count_for(Window one, Window other) { return 1 + below(std::min({one.size, other.size, longest_})); }

  Operand place(Window in, int count, int stride_depth) {
    int stride = chance(2) ? 0 : below(stride_depth);
    while ((int64_t{count - 1} << stride) >= in.size) --stride;
    return {static_cast<uint32_t>(in.first + below(in.size - ((count - 1) << stride))), static_cast<uint8_t>(stride)};
  }

  void add(const Instruction& instruction) {
    if (obeys_tensil_ && hazard_.threatens(instruction)) {
      program_.push_back(simd({SimdOp::Move}, kSimdRead, 0, hazard_.address() == 0 ? 1 : 0));
      hazard_.record(program_.back());
    }
    hazard_.record(instruction);
    program_.push_back(instruction);
  }

  void add_counted(Opcode opcode, int flags, Window other) {
    const int count = count_for(local_, other);
    add({opcode,
         static_cast<uint8_t>(flags),
         {},
         place(local_, count, arch_.stride0_depth),
         place(other, count, arch_.stride1_depth),
         static_cast<uint32_t>(count)});
  }

  void add_random() {
    switch (mix_[below(std::ssize(mix_))]) {
      case kMatMul: return add_counted(Opcode::MatMul, below(2) | (chance(8) ? kMatMulZeros : 0), accumulators_);
      case kWeights: return add_weights();
      case kDram: {
        // Tensil's rules keep the constants as they are.
        const int flow = below(obeys_tensil_ ? 3 : 4);
        return add_counted(Opcode::DataMove, flow, dram_.at(flow / 2));
      }
      case kMove: return add_counted(Opcode::DataMove, std::array{12, 12, 13, 15}.at(below(4)), accumulators_);
      case kSimd: return add_simd_run();
      case kLoad: return add_counted(Opcode::Load, below(2), accumulators_);
      case kDrain: return add_counted(Opcode::Drain, below(3) | (chance(4) ? kDrainMaximum : 0), accumulators_);
      case kParameters: return add_parameters(static_cast<ParameterSet>(chance(16) ? 2 : below(2)), chance(2));
      default: return add(chance(2) ? Instruction() : configure(ConfigureRegister::Tracepoint, below(100)));
    }
  }

  void add_weights() {
    const int count = chance(2) ? arch_.array_size + 1 : 1 + below(arch_.array_size + 4);
    add(chance(6) ? load_zero_weights(count) : load_weights(place(local_, count, arch_.stride0_depth), count));
  }

  void add_simd_run() {
    const auto field = [&] { return static_cast<uint8_t>(chance(2) ? 0 : below(arch_.simd_registers_depth + 1)); };
    const auto near = [&](int last) {
      const int next = last + below(3) - 1;
      return chance(4) || next < 0 || next >= accumulators_.size ? below(accumulators_.size) : next;
    };
    int address = below(accumulators_.size);
    for (int left = 1 + below(4) * below(4); left > 0; --left) {
      SimdOperation operation{static_cast<SimdOp>(chance(2) ? 1 + below(15) : 8 + below(2)), field(), field(), field()};
      const bool reads = operation.op != SimdOp::Zero && (operation.left == 0 || operation.right == 0);
      int flags = (reads ? kSimdRead : 0) | (chance(4) ? 0 : kSimdWrite) | (chance(3) ? kSimdAccumulate : 0);
      if (obeys_tensil_ && operation.destination != 0) flags &= kSimdRead;
      const int read_address = near(address);
      address = near(read_address);
      add(simd(operation, flags, accumulators_.first + address, accumulators_.first + read_address));
    }
  }

  /// One lane of a set, such that results are seldom clamped.
  std::vector<Scalar> sensible_parameters(ParameterSet set) {
    const int bits = format_.bits;
    if (set == ParameterSet::Load) {
      const auto rows = split_long(any_value(chance(4) ? bits + kLongExtraBits : format_.fraction_bits + 2), bits);
      return {rows[0], rows[1]};
    }
    if (set == ParameterSet::Drain) {
      const auto offset = split_long(any_value(chance(8) ? bits + kLongExtraBits : bits), bits);
      const Scalar high = ~static_cast<Scalar>(saturate(INT64_MIN, chance(4) ? bits - 2 : bits));
      const Scalar shift = below(chance(4) ? 32 : format_.fraction_bits);
      return {shift, any_value(bits), offset[0], offset[1], any_value(bits), chance(4) ? 0 : ~high, high};
    }
    std::vector<Scalar> rows(kTableParameterRows);
    for (Scalar& row : rows) row = any_value(bits - below(4));
    return rows;
  }

  /// Fresh parameters come from the constants; the others are whatever local memory holds.
  void add_parameters(ParameterSet set, bool fresh) {
    const int rows = parameter_rows(set);
    Operand local = at(std::min(local_.first, arch_.local_depth - 1 - rows));
    if (rows <= local_.size) local = place(local_, rows, arch_.stride0_depth);
    if (fresh || rows > local_.size) {
      const size_t lanes = arch_.array_size;
      const size_t start = constants_.size();
      constants_.resize(start + rows * lanes);
      for (size_t lane = 0; lane < lanes; ++lane) {
        const std::vector<Scalar> column = sensible_parameters(set);
        for (int row = 0; row < rows; ++row) constants_[start + row * lanes + lane] = column[row];
      }
      add(data_move(Flow::Dram1ToLocal, local, at(dram_[1].first + static_cast<int>(start / lanes)), rows));
    }
    add({Opcode::LoadParameters, static_cast<uint8_t>(set), {}, local, {}, static_cast<uint32_t>(rows)});
  }

  /// Calls `move(offset, count)` for pieces of a window that fit the local one.
  template <typename Move>
  void in_pieces(Window whole, Move move) {
    for (int done = 0; done < whole.size; done += local_.size)
      move(whole.first + done, std::min(local_.size, whole.size - done));
  }

  void define_state() {
    const Operand local = at(local_.first);
    if (arch_.is_extended()) {
      for (const auto set : {ParameterSet::Table, ParameterSet::Drain, ParameterSet::Load}) add_parameters(set, true);
    }
    add(data_move(Flow::Dram0ToLocal, local, at(dram_[0].first), local_.size));
    in_pieces(accumulators_,
              [&](int first, int count) { add(data_move(Flow::LocalToAccumulator, local, at(first), count)); });
    add(data_move(Flow::Dram1ToLocal, local, at(dram_[1].first), local_.size));
    add(load_weights(local, arch_.array_size + 1));
    for (int number = 1; number <= arch_.simd_registers_depth; ++number) {
      add(simd({SimdOp::Move, 0, 0, static_cast<uint8_t>(number)}, kSimdRead, 0, place(accumulators_, 1, 1).address));
    }
  }

  void dump_local(int count) {
    add(data_move(Flow::LocalToDram0, at(local_.first), at(dump_end_), count));
    dump_end_ += count;
  }

  /// Copies a window to the outputs through local memory, with instructions like `move`.
  void dump(Window whole, Instruction move) {
    in_pieces(whole, [&](int first, int count) {
      add({move.opcode, move.flags, {}, at(local_.first), at(first), static_cast<uint32_t>(count)});
      dump_local(count);
    });
  }

  void dump_state() {
    const Instruction from_accumulators = data_move(Flow::AccumulatorToLocal, {}, {}, 1);
    dump_local(local_.size);
    dump(accumulators_, from_accumulators);
    // Drains show the bits of a wide accumulator that a move rounds away or saturates.
    for (int i = 0; arch_.is_extended() && i < 2; ++i) {
      dump(accumulators_, {Opcode::Drain});
      add_parameters(ParameterSet::Drain, true);
    }
    dump(dram_[1], data_move(Flow::Dram1ToLocal, {}, {}, 1));
    add(mat_mul(at(local_.first), at(accumulators_.first), 2));
    dump({accumulators_.first, 2}, from_accumulators);
    for (int number = 1; number <= arch_.simd_registers_depth; ++number) {
      const auto field = static_cast<uint8_t>(number);
      add(simd({SimdOp::Move, field, field}, kSimdWrite, accumulators_.first, 0));
      dump({accumulators_.first, 1}, from_accumulators);
    }
  }

  const Architecture& arch_;
  const NumberFormat& format_;
  bool obeys_tensil_;
  std::mt19937_64 random_;
  AccumulatorHazard hazard_;
  Window local_;
  Window accumulators_;
  std::array<Window, 2> dram_;
  int dump_end_;
  int longest_;           ///< of any count
  int wildness_;          ///< of 64 values, how many are extreme
  std::vector<int> mix_;  ///< each Kind, as often as this program likes it
  std::vector<Scalar> constants_;
  Program program_;
};

uint64_t setting(const char* variable, uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

}  // namespace

RandomCase random_case(const Architecture& arch, uint64_t seed, bool obeys_tensil) {
  return Generator(arch, seed, obeys_tensil).generate();
}

std::vector<uint64_t> test_seeds(int usual_count) {
  std::vector<uint64_t> seeds(setting("SYSTOLA_PROGRAMS", usual_count));
  std::iota(seeds.begin(), seeds.end(), setting("SYSTOLA_SEED", 1));
  return seeds;
}

}  // namespace systola
