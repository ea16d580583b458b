// Sums and the drain's values take 64 bits a lane. Only the array's products are narrower: the host makes them from
// pairs of 16-bit numbers.

#include "sim/int8/kernels.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "arch/int8/arithmetic.h"

// The other targets would add build time and no speed, and scalable vectors cannot be held in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/int8/kernels.cpp"
#include <hwy/foreach_target.h>
// Highway requires this order.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systola::int8::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::CappedTag<int32_t, kPitchUnit>;
using Longs = hn::CappedTag<int64_t, kPitchUnit / 2>;  // the array's size is a multiple of their number
using Int = hn::Vec<Ints>;
using Long = hn::Vec<Longs>;
constexpr size_t kInts = hn::MaxLanes(Ints());
constexpr size_t kLongs = hn::MaxLanes(Longs());
constexpr size_t kMostLanes = 64;

/// One vector of the core, widened.
template <typename Lane>
struct alignas(64) Row : std::array<Lane, kMostLanes> {};

HWY_INLINE Long splat(int64_t value) { return hn::Set(Longs(), value); }
HWY_INLINE Long load(const int64_t* values) { return hn::Load(Longs(), values); }
HWY_INLINE Long load(const int32_t* values) {
  return hn::PromoteTo(Longs(), hn::LoadU(hn::Rebind<int32_t, Longs>(), values));
}
HWY_INLINE Long load(const int8_t* digits) {
  const auto bytes = hn::LoadU(hn::Rebind<int8_t, Longs>(), digits);
  return hn::PromoteTo(Longs(), hn::PromoteTo(hn::Rebind<int32_t, Longs>(), bytes));
}
HWY_INLINE Int load_ints(const int8_t* digits) {
  return hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<int8_t, Ints>(), digits));
}

/// Keeps the low byte of each lane.
HWY_INLINE void store_digits(Long values, int8_t* digits) {
  const hn::Rebind<uint8_t, Longs> bytes;
  hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Longs>(), values)), bytes,
             reinterpret_cast<uint8_t*>(digits));
}

template <int Bits>
HWY_INLINE Long wrapped(Long values) {
  return hn::ShiftRight<64 - Bits>(hn::ShiftLeft<64 - Bits>(values));
}

template <int Bits>
HWY_INLINE Long saturated(Long values) {
  return hn::Max(hn::Min(values, splat((1 << (Bits - 1)) - 1)), splat(-(1 << (Bits - 1))));
}

/// The digits of one vector of an instruction's source.
struct Words {
  Words(const Instruction& it, const ChipState& chip, int row, int item)
      : high(&chip.local[it.source.at(row, item) * chip.lanes]),
        low(it.wide_source ? high + (it.low_source - it.source.first) * static_cast<ptrdiff_t>(chip.lanes) : nullptr) {}

  int at(size_t lane) const { return word_of(high[lane], low != nullptr ? low[lane] : int8_t{0}); }

  HWY_INLINE Long from(size_t lane) const {
    const Long word = hn::Add(hn::ShiftLeft<kDigitBits>(load(high + lane)), splat(kWordBias));
    return low != nullptr ? hn::Add(word, load(low + lane)) : word;
  }

  const int8_t* high;
  const int8_t* low;
};

/// Goes through an instruction's items in order.
class Cursor {
 public:
  explicit Cursor(const Instruction& it) : count_(static_cast<int>(it.count)) {}

  void advance() {
    if (++item < count_) return;
    item = 0;
    ++row;
  }

  int row = 0;
  int item = 0;

 private:
  int count_;
};

/// Takes an instruction's new sums, item by item, to its accumulators or to the drain.
class Collector {
 public:
  Collector(const Instruction& it, ChipState& chip)
      : walk_(it.accumulator),
        next_(it),
        lanes_(chip.lanes),
        pitch_(chip.pitch),
        accumulators_(&chip.accumulators[it.opcode == Opcode::MatMul ? 0 : chip.accumulator_depth * chip.pitch]) {
    if (!it.finishes) return;
    chip.sums.resize(std::max<size_t>(chip.sums.size(), it.vectors() * pitch_));
    chip.taken_sums = 0;
    finished_ = chip.sums.data();
  }

  /// `new_sum(lane, accumulator)` gives a vector of the host, from that lane on.
  template <typename NewSum>
  HWY_INLINE void collect(NewSum new_sum) {
    int64_t* const accumulator = accumulators_ + walk_.at(next_.row, next_.item) * pitch_;
    int64_t* const finished = finished_;
    for (size_t lane = 0, lanes = lanes_; lane < lanes; lane += kLongs) {
      const Long sum = new_sum(lane, load(accumulator + lane));
      hn::Store(finished != nullptr ? splat(0) : sum, Longs(), accumulator + lane);
      if (finished != nullptr) hn::Store(sum, Longs(), finished + lane);
    }
    if (finished != nullptr) finished_ += pitch_;
    next_.advance();
  }

  HWY_INLINE void add(const Row<int32_t>& products, bool is_high) {
    collect([&](size_t lane, Long sum)
                HWY_ATTR { return hn::Add(sum, hn::ShiftLeftSame(load(&products[lane]), is_high ? kDigitBits : 0)); });
  }

 private:
  Walk walk_;
  Cursor next_;
  size_t lanes_;
  size_t pitch_;
  int64_t* accumulators_;
  int64_t* finished_ = nullptr;
};

/// Each lane of both operands holds two 16-bit numbers. Gives the sum of the two products.
HWY_INLINE Int multiply_pairs(Int left, Int right) {
#if HWY_TARGET == HWY_SCALAR
  const int32_t a = hn::GetLane(left);
  const int32_t b = hn::GetLane(right);
  return hn::Set(Ints(), static_cast<int16_t>(a) * static_cast<int16_t>(b) + (a >> 16) * (b >> 16));
#else
  const hn::Repartition<int16_t, Ints> shorts;
  Int others = hn::Zero(Ints());
  const Int some = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(shorts, left), hn::BitCast(shorts, right),
                                                 hn::Zero(Ints()), others);
  return hn::RearrangeToOddPlusEven(some, others);
#endif
}

/// Widens a vector to pairs of 16-bit numbers, each the larger of a digit and `least`, less `zero_point`.
HWY_INLINE void widen(const int8_t* digits, size_t lanes, int16_t least, int16_t zero_point, int32_t* pairs) {
  const hn::CappedTag<int16_t, kPitchUnit> shorts;
  for (size_t lane = 0; lane < lanes; lane += hn::Lanes(shorts)) {
    const auto values = hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<int8_t, decltype(shorts)>(), digits + lane));
    const auto result = hn::Sub(hn::Max(values, hn::Set(shorts, least)), hn::Set(shorts, zero_point));
    std::memcpy(reinterpret_cast<char*>(pairs) + lane * sizeof(int16_t), &result, sizeof(int16_t) * hn::Lanes(shorts));
  }
}

void load_tile(const Instruction& it, ChipState& chip) {
  const size_t lanes = chip.lanes;
  const size_t pitch = chip.pitch;
  alignas(64) std::array<int32_t, kMostLanes * kMostLanes / 2> columns;
  for (size_t column = 0; column < it.lanes; ++column) {
    widen(&chip.local[(it.constants + column) * lanes], lanes, -kLargestWeight, 0, &columns[column * pitch / 2]);
  }
  std::fill(columns.data() + it.lanes * pitch / 2, columns.data() + pitch * pitch / 2, 0);
  int32_t* tile = chip.tile.data();
  for (size_t row = 0; row < lanes / 2; ++row) {
    for (size_t first = 0; first < pitch; first += kPitchUnit) {
#pragma GCC unroll 16
      for (size_t i = 0; i < kPitchUnit; ++i) tile[row * pitch + first + i] = columns[(first + i) * (pitch / 2) + row];
    }
  }
}

/// So many vectors go through the tile together, which saves loading its weights for each.
constexpr size_t kBlockItems = 4;
using Block = std::array<Row<int32_t>, kBlockItems>;

/// Computes `Columns` vectors of the host, from lane `first`, of each of a block's products.
template <size_t Columns>
HWY_INLINE void multiply_block(const ChipState& chip, const Block& inputs, Block& products, size_t first) {
  std::array<Int, kBlockItems * Columns> sums;
#pragma GCC unroll 8
  for (Int& sum : sums) sum = hn::Zero(Ints());
  const int32_t* weights = &chip.tile[first];
  for (size_t pair = 0; pair < chip.lanes / 2; ++pair, weights += chip.pitch) {
#pragma GCC unroll 8
    for (size_t i = 0; i < sums.size(); ++i) {
      const Int weight = hn::Load(Ints(), weights + i % Columns * kInts);
      sums[i] = hn::Add(sums[i], multiply_pairs(hn::Set(Ints(), inputs[i / Columns][pair]), weight));
    }
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < sums.size(); ++i)
    hn::Store(sums[i], Ints(), &products[i / Columns][first + i % Columns * kInts]);
}

void multiply(const Instruction& it, ChipState& chip) {
  if (it.loads_constants) load_tile(it, chip);
  Collector collector(it, chip);
  Cursor next(it);
  Block inputs{};
  Block products;
  for (int64_t left = it.vectors(); left > 0; left -= kBlockItems) {
    const auto items = std::min<size_t>(left, kBlockItems);
    for (size_t i = 0; i < items; ++i, next.advance()) {
      widen(Words(it, chip, next.row, next.item).high, chip.lanes, INT8_MIN, it.zero_point, inputs[i].data());
    }
    size_t first = 0;
    for (; first + kInts < chip.lanes; first += 2 * kInts) multiply_block<2>(chip, inputs, products, first);
    if (first < chip.lanes) multiply_block<1>(chip, inputs, products, first);
    for (size_t i = 0; i < items; ++i) collector.add(products[i], it.is_high);
  }
}

void filter(const Instruction& it, ChipState& chip) {
  const size_t lanes = chip.lanes;
  std::array<Row<int32_t>, kFilterTaps> weights;
  for (size_t tap = 0; tap < it.taps; ++tap) {
    for (size_t lane = 0; lane < lanes; lane += kInts) {
      const Int digits = load_ints(&chip.local[(it.constants + tap) * lanes + lane]);
      hn::Store(hn::Max(digits, hn::Set(Ints(), -kLargestWeight)), Ints(), &weights[tap][lane]);
    }
  }
  Collector collector(it, chip);
  const Int zero_point = hn::Set(Ints(), it.zero_point);
  const size_t step = it.source.step * lanes;
  Row<int32_t> products;
  for (Cursor next(it); next.row < it.rows; next.advance()) {
    const int8_t* row = Words(it, chip, next.row, 0).high;
    // The other taps meet the zeros before or after the row.
    const int first_tap = std::max(it.lead - next.item, 0);
    const int end_tap = std::min<int>(it.taps, it.lead + it.filter_inputs() - next.item);
    for (size_t lane = 0; lane < lanes; lane += kInts) {
      Int sum = hn::Zero(Ints());
      for (int tap = first_tap; tap < end_tap; ++tap) {
        const Int input = hn::Sub(load_ints(row + (next.item + tap - it.lead) * step + lane), zero_point);
        sum = hn::Add(sum, hn::Mul(input, hn::Load(Ints(), &weights[tap][lane])));
      }
      hn::Store(sum, Ints(), &products[lane]);
    }
    collector.add(products, it.is_high);
  }
}

void keep_maxima(const Instruction& it, ChipState& chip) {
  const bool is_across = it.opcode == Opcode::LaneMaximum;
  Collector collector(it, chip);
  for (Cursor next(it); next.row < it.rows; next.advance()) {
    const Words words(it, chip, next.row, next.item);
    int largest = INT16_MIN;
    for (size_t lane = 0; is_across && lane < it.lanes; ++lane) largest = std::max(largest, words.at(lane));
    collector.collect([&](size_t lane, Long sum) HWY_ATTR {
      const Long word = is_across ? splat(largest) : words.from(lane);
      const Long term = hn::Add(hn::ShiftLeft<kDigitBits>(word), splat(maximum_term(0)));
      return hn::Max(term, hn::And(sum, splat(maximum_term(INT16_MAX))));
    });
  }
}

void sums_kernel(const Instruction& it, ChipState& chip) {
  if (it.reads_zeros) {
    Collector collector(it, chip);
    for (int64_t item = 0; item < it.vectors(); ++item) {
      collector.collect([&](size_t /*lane*/, Long sum) HWY_ATTR { return it.finishes ? sum : splat(0); });
    }
  } else if (it.opcode == Opcode::MatMul) {
    multiply(it, chip);
  } else if (it.opcode == Opcode::Filter) {
    filter(it, chip);
  } else {
    keep_maxima(it, chip);
  }
}

/// As table_entry. From 8 steps on, an entry is the exponent and the first three bits of the steps as a double.
HWY_INLINE Long table_entries(Long values) {
  const hn::RebindToFloat<Longs> reals;
  const Long signs = hn::BroadcastSignBit(values);
  const Long steps = hn::ShiftRight<kFinestEntryBits>(hn::Xor(values, signs));
  const auto integers_only = hn::Set(reals, 0x1p52);
  const auto real = hn::Sub(hn::Or(hn::BitCast(reals, steps), integers_only), integers_only);
  constexpr int kExponentOfFour = 1025;
  const Long coarse = hn::Sub(hn::ShiftRight<52 - 3>(hn::BitCast(Longs(), real)), splat(int64_t{8} * kExponentOfFour));
  return hn::Add(hn::IfThenElse(hn::Lt(steps, splat(8)), steps, coarse), hn::And(signs, splat(kTableEntries / 2)));
}

/// As drain_value, follow_line and limit_word. It goes through all items for a few lanes at a time, whose parameters
/// then stay in registers.
int64_t drain_kernel(const Instruction& instruction, ChipState& chip) {
  const Instruction it = instruction;  // a copy, which the digits that are stored cannot alias
  const size_t lanes = chip.lanes;
  const size_t pitch = chip.pitch;
  const int64_t* sums = &chip.sums[chip.taken_sums * pitch];
  const int64_t* slopes = &chip.slopes[size_t{it.target} * kTableEntries];
  const int64_t* intercepts = &chip.intercepts[size_t{it.target} * kTableEntries];
  int8_t* local = chip.local.data();
  chip.taken_sums += it.count;
  int64_t saturated_words = 0;
  for (size_t lane = 0; lane < lanes; lane += kLongs) {
    std::array<Long, kParameters> own;
    for (size_t row = 0; row < own.size(); ++row) own[row] = load(&chip.parameters[row * pitch + lane]);
    const Long shift = hn::Mul(own[kShift], splat(kShiftUnit));
    // A limit short of the word's own is the layer's clamp. An added mask is meant to saturate its scores downwards.
    const auto far_beyond = [&](Long limit, int64_t end, bool counts) {
      return hn::IfThenElse(hn::Eq(limit, splat(end)), splat(counts ? end * 3 / 2 : end * (int64_t{1} << 32)),
                            splat(end * (int64_t{1} << 32)));
    };
    const Long too_high = far_beyond(own[kHigh], LaneParameters().high, true);
    const Long too_low = far_beyond(own[kLow], LaneParameters().low, it.combination != Combination::Add);
    for (size_t item = 0; item < it.count; ++item) {
      Long factor = own[kMultiplier];
      Long addend = own[kOffset];
      if (it.combination != Combination::None) {
        const Long operand = Words(it, chip, 0, static_cast<int>(item)).from(lane);
        if (it.combination == Combination::Add) {
          addend = hn::Add(addend, hn::Mul(operand, splat(kAddedOperandGain)));
        } else {
          factor = wrapped<kMultiplierBits>(hn::Add(factor, hn::Mul(operand, splat(kMultipliedOperandGain))));
        }
      }
      const Long sum = saturated<kSumBits>(hn::Shr(wrapped<kAccumulatorBits>(load(sums + item * pitch + lane)), shift));
      const Long value = saturated<kValueBits>(hn::Add(hn::ShiftRight<kMultiplierShift>(hn::Mul(sum, factor)), addend));
      Long slope = hn::IfThenElse(hn::Lt(value, splat(0)), own[kNegative], own[kPositive]);
      Long intercept = own[kIntercept];
      if (it.uses_table) {
        const Long entries = table_entries(value);
        slope = hn::GatherIndex(Longs(), slopes, entries);
        intercept = hn::GatherIndex(Longs(), intercepts, entries);
      }
      const Long rounded = hn::Add(hn::Mul(value, slope), splat(1 << (kSlopeShift - 1)));
      const Long free = hn::Add(hn::ShiftRight<kSlopeShift>(rounded), intercept);
      const Long word = hn::IfThenElse(hn::Gt(free, own[kHigh]), own[kHigh], hn::Max(free, own[kLow]));
      saturated_words += hn::CountTrue(Longs(), hn::Or(hn::Gt(free, too_high), hn::Lt(free, too_low)));
      store_digits(hn::ShiftRight<kDigitBits>(word), local + (it.result + item) * lanes + lane);
      if (it.wide_result) store_digits(hn::Sub(word, splat(kWordBias)), local + (it.low_result + item) * lanes + lane);
    }
  }
  return saturated_words;
}

}  // namespace
}  // namespace systola::int8::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systola::int8 {

HWY_EXPORT(sums_kernel);
HWY_EXPORT(drain_kernel);

void make_sums(const Instruction& instruction, ChipState& chip) {
  HWY_DYNAMIC_DISPATCH(sums_kernel)(instruction, chip);
}

int64_t drain_sums(const Instruction& instruction, ChipState& chip) {
  return HWY_DYNAMIC_DISPATCH(drain_kernel)(instruction, chip);
}

}  // namespace systola::int8
#endif
