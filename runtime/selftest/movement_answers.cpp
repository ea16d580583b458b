// The known answers of the parts that only move or hold data.

#include <algorithm>
#include <utility>

#include "arch/isa/units.h"
#include "arch/target.h"
#include "runtime/loader/driver_program.h"
#include "runtime/selftest/known_answers.h"

namespace systola {
namespace {

/// Enough for several bursts, and to cross a 4 KiB boundary.
constexpr int64_t kTransferBytes = 12 << 10;

class Movements {
 public:
  explicit Movements(const Architecture& arch) : arch_(arch), noise_(arch) {}

  KnownAnswer from_dram0() { return through_local(spec_of(Unit::Dram0Read).name, "copying within DRAM0", transfer()); }

  KnownAnswer from_dram1() {
    KnownAnswer answer = through_local(spec_of(Unit::Dram1Read).name, "copying from DRAM1 to DRAM0", transfer());
    answer.program.front().flags = static_cast<uint8_t>(Flow::Dram1ToLocal);
    answer.constants = std::exchange(answer.input, noise_.vectors(transfer()));
    return answer;
  }

  KnownAnswer to_dram1() {
    return through(spec_of(Unit::Dram1Write).name, "writing to DRAM1 and reading back", transfer(), Flow::LocalToDram1,
                   Flow::Dram1ToLocal);
  }

  KnownAnswer local_memory() { return through_local(kLocalMemoryPart, "filling it", within(arch_.local_depth)); }

  KnownAnswer to_accumulators() {
    constexpr int kVectors = 16;
    return through_accumulators(spec_of(Unit::Vector).name, "copying to the accumulators and back", kVectors);
  }

  KnownAnswer accumulators() {
    return through_accumulators(kAccumulatorsPart, "filling them", arch_.accumulator_depth);
  }

  /// An instruction for each vector, and then a move with each stride that the core has.
  KnownAnswer decoder() {
    const uint32_t count = within(300);
    KnownAnswer answer{spec_of(Unit::Decoder).name, "running many short instructions", {}, noise_.vectors(count)};
    const uint32_t pitch = std::max<uint32_t>((arch_.local_depth - 1) / count, 1);
    for (uint32_t i = 0; i < count; ++i) {
      answer.program.insert(answer.program.end(), {data_move(Flow::Dram0ToLocal, {i * pitch}, {i}, 1), Instruction{}});
    }
    for (uint32_t i = 0; i < count; ++i) {
      answer.program.push_back(data_move(Flow::LocalToDram0, {(count - 1 - i) * pitch}, {i}, 1));
      append(answer.expected, answer.input, count - 1 - i, 1);
    }
    const int strides = Target(arch_).has(Capability::Digits)
                            ? 0
                            : std::min({arch_.stride0_depth, arch_.stride1_depth, ceil_log2(count)});
    for (int i = 0; i < strides; ++i) {
      const Operand pair{0, static_cast<uint8_t>(i)};
      answer.program.insert(answer.program.end(), {data_move(Flow::Dram0ToLocal, pair, pair, 2),
                                                   data_move(Flow::LocalToDram0, {1U << i}, {}, 1),
                                                   data_move(Flow::LocalToDram0, {}, {1U << i}, 1)});
      const auto first = answer.expected.begin();
      std::swap_ranges(first, first + arch_.array_size, first + (arch_.array_size << i));
    }
    return answer;
  }

 private:
  /// At most `count` vectors, if that leaves two.
  uint32_t within(int64_t count) const {
    const int64_t room = std::min<int64_t>(arch_.local_depth - 1, arch_.dram0_depth - kProbeVectors);
    return static_cast<uint32_t>(std::max<int64_t>(std::min(count, room), 2));
  }

  uint32_t transfer() const { return within(std::min(kTransferBytes / arch_.vector_bytes(), arch_.dram1_depth)); }

  void append(std::vector<Scalar>& to, const std::vector<Scalar>& from, ptrdiff_t first, ptrdiff_t count) const {
    to.insert(to.end(), from.begin() + first * arch_.array_size, from.begin() + (first + count) * arch_.array_size);
  }

  /// Its first third goes last, so that neither a lost write nor a stuck address bit gives the right answer.
  KnownAnswer rotation(const char* part, const char* task, uint32_t count) {
    KnownAnswer answer{part, task, {data_move(Flow::Dram0ToLocal, {}, {}, count)}, noise_.vectors(count)};
    append(answer.expected, answer.input, third(count), count - third(count));
    append(answer.expected, answer.input, 0, third(count));
    return answer;
  }

  static uint32_t third(uint32_t count) { return ceil_div(count, 3U); }

  KnownAnswer through_local(const char* part, const char* task, uint32_t count) {
    KnownAnswer answer = rotation(part, task, count);
    const uint32_t rest = count - third(count);
    answer.program.insert(answer.program.end(), {data_move(Flow::LocalToDram0, {third(count)}, {}, rest),
                                                 data_move(Flow::LocalToDram0, {}, {rest}, third(count))});
    return answer;
  }

  KnownAnswer through(const char* part, const char* task, uint32_t count, Flow there, Flow back) {
    KnownAnswer answer = rotation(part, task, count);
    const uint32_t rest = count - third(count);
    answer.program.insert(answer.program.end(),
                          {data_move(there, {}, {}, count), data_move(back, {}, {third(count)}, rest),
                           data_move(back, {rest}, {}, third(count)), data_move(Flow::LocalToDram0, {}, {}, count)});
    return answer;
  }

  KnownAnswer through_accumulators(const char* part, const char* task, int count) {
    return through(part, task, within(std::min(count, arch_.accumulator_depth)), Flow::LocalToAccumulator,
                   Flow::AccumulatorToLocal);
  }

  Architecture arch_;
  Noise noise_;
};

}  // namespace

std::vector<KnownAnswer> movement_answers(const Architecture& arch) {
  Movements make(arch);
  std::vector<KnownAnswer> answers = {make.from_dram0(), make.from_dram1(), make.local_memory(), make.to_dram1(),
                                      make.decoder()};
  // An 8-bit core's accumulators take nothing but sums.
  if (!Target(arch).has(Capability::Digits))
    answers.insert(answers.end(), {make.to_accumulators(), make.accumulators()});
  return answers;
}

}  // namespace systola
