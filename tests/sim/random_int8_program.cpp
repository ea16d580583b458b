#include "tests/sim/random_int8_program.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <random>

#include "arch/instruction.h"
#include "arch/int8/arithmetic.h"
#include "arch/int8/encoding.h"
#include "arch/int8/fields.h"
#include "arch/int8/waits.h"
#include "arch/isa/identity.h"
#include "runtime/loader/driver_program.h"

namespace systola::int8 {
namespace {

struct Window {
  int first = 0;
  int size = 0;

  int end() const { return first + size; }
};

constexpr int kParameterSets = 6;
constexpr int kBriefWindow = 40;
constexpr int kLongestRow = 1 << kCountBits;

enum Kind { kLoad, kStore, kMatMul, kFilter, kMaximum, kLaneMaximum, kTable, kOddment, kKinds };

class Generator {
 public:
  Generator(const Architecture& arch, uint64_t seed, bool is_brief)
      : arch_(arch), lanes_(arch.array_size), least_part_(std::max(lanes_, kParameterRows)), random_(seed) {
    const int most = is_brief ? kBriefWindow : INT_MAX;
    const int spare = chance(40) ? arch.local_depth : pick({4, 4, 30, 30, 200, 1500});
    local_ = window(2 * least_part_ + std::min(spare, most), arch.local_depth);
    accumulators_ = window(std::min(pick({1, 2, 5, 12, 12, 40, 40, 1024}), most), arch.accumulator_depth);
    for (const int bank : {0, 1}) {
      const int64_t depth = bank == 0 ? arch.dram0_depth : arch.dram1_depth;
      const int size = static_cast<int>(std::min<int64_t>(local_.size, depth / 4));
      dram_.at(bank) = window(size, static_cast<int>(std::min<int64_t>(chance(8) ? 1 << 21 : size + 5000, depth / 3)));
    }
    dump_end_ = dram_[0].end();
    longest_ = pick({2, 6, 6, 20, 20, 150});
    operations_ = (longest_ > 100 ? 40 : 160) / (is_brief ? 4 : 1);
    amplitude_ = pick({2, 12, 128, 128});
    wildness_ = pick({0, 0, 1, 4, 32});
    logged_ = pick({0, 1, 4});
    for (int kind = 0; kind < kKinds; ++kind) mix_.insert(mix_.end(), 1 + below(3) * below(4), kind);
  }

  RandomCase generate() {
    RandomCase result{.artifacts = {.name = "random", .arch = arch_}, .inputs = {digits(dram_[0].size)}};
    constants_ = digits(dram_[1].size);
    add_pools();
    define_state();
    for (int left = operations_; left > 0; --left) add_random();
    if (chance(6)) add_long_one();
    dump_state();
    result.artifacts.program = encode_program(with_waits());
    result.artifacts.constants = {{dram_[1].first, constants_}};
    result.artifacts.inputs = {{"x", dram_[0].first, dram_[0].size}};
    result.artifacts.outputs = {{"state", dram_[0].first, dump_end_ - dram_[0].first}};
    return result;
  }

 private:
  int below(int end) { return static_cast<int>(random_() % end); }
  bool chance(int one_in) { return below(one_in) == 0; }
  int pick(std::initializer_list<int> choices) { return choices.begin()[below(static_cast<int>(choices.size()))]; }
  int up_to(int most) { return 1 + below(most); }

  Window window(int size, int depth) {
    size = std::min(size, depth);
    return {chance(4) ? pick({0, depth - size}) : below(depth - size + 1), size};
  }
  uint16_t place(const Window& within, int size) { return within.first + below(within.size - size + 1); }

  /// A signed number of up to `usual_bits`, or now and then one at an end of what `bits` hold.
  int number(int usual_bits, int bits) {
    if (below(64) < wildness_) return pick({-(1 << (bits - 1)), (1 << (bits - 1)) - 1, 0, -1, 1});
    return static_cast<int>(wrap(static_cast<int64_t>(random_()), usual_bits));
  }

  Bytes digits(int vectors) {
    Bytes bytes(static_cast<size_t>(vectors) * lanes_);
    for (uint8_t& byte : bytes) byte = number(ceil_log2(amplitude_) + 1, kDigitBits);
    return bytes;
  }

  /// Random bytes as parameters would saturate most results, and so hide wrong sums. These follow DRAM1's window, where
  /// no Store reaches them.
  void add_pools() {
    for (int set = 0; set < kParameterSets; ++set) {
      const size_t start = constants_.size();
      constants_.resize(start + size_t{kParameterRows} * lanes_);
      for (int lane = 0; lane < lanes_; ++lane) {
        const auto rows = pack_parameters(lane_parameters());
        for (size_t row = 0; row < rows.size(); ++row) constants_[start + row * lanes_ + lane] = rows.at(row);
      }
    }
    for (int half = 0; half < 2 * round_up(kTables * kTableEntries, lanes_ / kEntryBytes); ++half) {
      const int value = number(half % 2 == 0 ? 8 + below(11) : 14, kMultiplierBits) + (below(1 << 12) << 18);
      for (int byte = 0; byte < 4; ++byte) constants_.push_back(value >> 8 * byte);
    }
  }

  LaneParameters lane_parameters() {
    const auto gain = [&] { return number(pick({9, 13, 16, 18, 18}), kMultiplierBits); };
    LaneParameters lane{gain(), pick({0, 0, 0, 1, 2, 3}), number(pick({4, 14, 22}), kValueBits), gain(),
                        gain(), number(13, kWordBits)};
    if (chance(6)) lane.low = number(kWordBits, kWordBits);
    if (chance(6)) lane.high = number(kWordBits, kWordBits);
    return lane;
  }

  void move(Opcode opcode, int bank, int address, int local, int count) {
    program_.push_back({.opcode = opcode,
                        .count = static_cast<uint32_t>(count),
                        .source = {static_cast<uint16_t>(local)},
                        .number = static_cast<uint32_t>(address),
                        .target = static_cast<uint8_t>(bank)});
  }

  void dump(int local, int count) {
    if (dump_end_ + count > arch_.dram0_depth - kProbeVectors) return;
    move(Opcode::Store, 0, dump_end_, local, count);
    dump_end_ += count;
  }

  /// Results are often overwritten before the end, so some go to the output at once, while DRAM0 has room.
  void log(int local, int count) {
    if (below(4) < logged_ && dump_end_ + count < dram_[0].end() + arch_.dram0_depth / 16) dump(local, count);
  }

  void add_table(int entry, int count, bool from_pool) {
    const int vectors = ceil_div(count * kEntryBytes, lanes_);
    const uint16_t local = place(local_, vectors);
    const int pool = dram_[1].end() + kParameterSets * kParameterRows;
    if (from_pool) move(Opcode::Load, 1, pool + entry * kEntryBytes / lanes_, local, vectors);
    program_.push_back({.opcode = Opcode::LoadTable,
                        .count = static_cast<uint32_t>(count),
                        .source = {local},
                        .number = static_cast<uint32_t>(entry)});
  }
  int most_entries() const { return std::min(kTableEntries, local_.size * lanes_ / kEntryBytes); }

  /// An instruction that visits each accumulator of a window once, and reads nothing.
  static Instruction sweep(Opcode opcode, const Window& accumulators, bool finishes) {
    return {.opcode = opcode,
            .count = static_cast<uint32_t>(accumulators.size),
            .accumulator = {static_cast<uint16_t>(accumulators.first), 1},
            .reads_zeros = true,
            .finishes = finishes};
  }

  void define_state() {
    for (const Opcode opcode : {Opcode::MatMul, Opcode::Filter})
      program_.push_back(sweep(opcode, accumulators_, false));
    for (int entry = 0; entry < kTables * kTableEntries; entry += most_entries()) {
      add_table(entry, std::min(most_entries(), kTables * kTableEntries - entry), true);
    }
    for (int done = 0; done < local_.size; done += dram_[0].size) {
      move(Opcode::Load, 0, dram_[0].first, local_.first + done, std::min(dram_[0].size, local_.size - done));
    }
  }

  void dump_state() {
    dump(local_.first, std::min(local_.size, dram_[0].size));
    for (const Opcode opcode : {Opcode::MatMul, Opcode::Filter}) {
      for (int first = accumulators_.first; first < accumulators_.end();) {
        const Parts parts = split();
        const int count = std::min(parts.written.size / 2, accumulators_.end() - first);
        add_sums(sweep(opcode, {first, count}, true), parts, true);
        first += count;
      }
    }
    const int size = std::min(dram_[0].size, dram_[1].size);
    move(Opcode::Load, 1, dram_[1].first, local_.first, size);
    dump(local_.first, size);
  }

  /// A walk inside a window. Steps of 0 and of kLocalBanks stay in one bank.
  Walk walk(const Window& within, int count, int rows, int step_bits, int row_step_bits) {
    int room = within.size - 1;
    const auto step = [&](int usual, int items, int bits) {
      const int most = std::min((1 << bits) - 1, items > 1 ? room / (items - 1) : INT16_MAX);
      const int chosen = std::min(most, pick({usual, usual, usual, 0, 1, 2, kLocalBanks, below(most + 1), most}));
      room -= chosen * (items - 1);
      return static_cast<uint16_t>(chosen);
    };
    Walk result;
    result.step = step(1, count, step_bits);
    result.row_step = step(count * result.step, rows, row_step_bits);
    result.first = within.first + below(room + 1);
    return result;
  }

  void choose_source(Instruction& it, const Window& within, int count) {
    it.source = walk(within, count, it.rows, kSourceStepBits, it.opcode == Opcode::Drain ? 0 : kSourceRowStepBits);
    if (it.opcode == Opcode::MatMul || it.opcode == Opcode::Filter) return;
    it.low_source = place(within, it.source.at(it.rows - 1, count - 1) - it.source.first + 1);
    it.wide_source = chance(2);
  }

  /// A Drain may write nothing that it reads, nor what the source of its sums reads.
  struct Parts {
    Window read;
    Window written;
  };

  Parts split() {
    const int cut = least_part_ + below(local_.size - 2 * least_part_ + 1);
    Parts parts{{local_.first, cut}, {local_.first + cut, local_.size - cut}};
    if (chance(2)) std::swap(parts.read, parts.written);
    return parts;
  }

  Instruction sums(Opcode opcode, const Window& within, int count, int rows) {
    Instruction it{.opcode = opcode, .count = static_cast<uint32_t>(count), .rows = static_cast<uint16_t>(rows)};
    it.accumulator = walk(accumulators_, count, rows, kAccumulatorStepBits, kAccumulatorAddressBits);
    it.finishes = chance(2);
    if (opcode != Opcode::Maximum && opcode != Opcode::Filter) it.lanes = chance(2) ? lanes_ : up_to(lanes_);
    if (opcode == Opcode::Filter) {
      it.taps = up_to(kFilterTaps);
      it.lead = below(std::min(4, it.filter_inputs()));
      it.trail = below(std::min(4, it.filter_inputs()));
    }
    if (opcode == Opcode::MatMul || opcode == Opcode::Filter) {
      it.constants = place(within, std::max(it.lanes, it.taps));
      it.zero_point = static_cast<int8_t>(pick({0, 0, -128, 127, number(kDigitBits, kDigitBits)}));
      it.is_high = chance(4);
      it.reads_zeros = chance(10);
    }
    if (opcode == Opcode::MatMul) {
      it.loads_constants = !has_tile_ || !chance(3);
      has_tile_ = has_tile_ || !it.reads_zeros;
    }
    choose_source(it, within, it.filter_inputs());
    return it;
  }

  void add_sums(const Instruction& it, const Parts& parts, bool dumps = false) {
    if (!it.finishes) return program_.push_back(it);
    const uint16_t parameters = place(parts.read, kParameterRows);
    bool are_new = !has_parameters_ || chance(2);
    const int set = dram_[1].end() + below(kParameterSets) * kParameterRows;
    const bool are_sensible = are_new;
    if (are_sensible) move(Opcode::Load, 1, set, parameters, kParameterRows);
    has_parameters_ = true;
    program_.push_back(it);

    Window touched{parts.written.end(), 0};
    for (int64_t left = it.vectors(); left > 0; are_new = chance(are_sensible ? 2 : 30)) {
      const int most = static_cast<int>(std::min<int64_t>({left, parts.written.size / 2, kLongestRow}));
      const int count = chance(3) ? up_to(most) : most;
      Instruction drain{.opcode = Opcode::Drain, .unit = *unit_of(it), .count = static_cast<uint32_t>(count)};
      const Window both{place(parts.written, 2 * count), 2 * count};
      drain.result = both.first;
      drain.low_result = both.first + count;
      if (chance(2)) std::swap(drain.result, drain.low_result);
      drain.wide_result = !chance(4);
      drain.combination = static_cast<Combination>(pick({0, 0, 1, 2}));
      // An operand may also be what the Drain before wrote.
      const Window before{parts.written.first, both.first - parts.written.first};
      choose_source(drain, before.size > 0 && chance(3) ? before : parts.read, count);
      drain.constants = parameters;
      drain.loads_constants = are_new;
      drain.uses_table = chance(3);
      drain.target = below(kTables);
      if (chance(20)) program_.push_back({.unit = Unit::Drain});
      program_.push_back(drain);
      const int first = std::min(touched.first, both.first);
      touched = {first, std::max(touched.size == 0 ? 0 : touched.end(), both.end()) - first};
      left -= count;
    }
    dumps ? dump(touched.first, touched.size) : log(touched.first, touched.size);
  }

  void add_random() {
    const int kind = mix_.at(below(static_cast<int>(mix_.size())));
    if (kind == kLoad || kind == kStore) {
      const int bank = below(2);
      const Window& dram = dram_.at(bank);
      const int count = up_to(std::min(chance(8) ? dram.size : 2 * longest_, dram.size));
      const int address = dram.first + below(dram.size - count + 1);
      move(kind == kLoad ? Opcode::Load : Opcode::Store, bank, address, place(local_, count), count);
    } else if (kind == kTable) {
      const int count = up_to(std::min(4 * longest_, most_entries()));
      const int entry = below(kTables * kTableEntries - count + 1);
      add_table(entry, count, !chance(4));
    } else if (kind == kOddment) {
      add_oddment();
    } else {
      constexpr std::array kOpcodes{Opcode::MatMul, Opcode::Filter, Opcode::Maximum, Opcode::LaneMaximum};
      const Parts parts = split();
      const int count = up_to(longest_);
      const int rows = chance(2) ? 1 : up_to(std::max(3, longest_ / count));
      add_sums(sums(kOpcodes.at(kind - kMatMul), parts.read, count, rows), parts);
    }
  }

  void add_oddment() {
    if (chance(4)) {
      const auto byte = static_cast<uint32_t>(below(static_cast<int>(identity_of(arch_).size())));
      program_.push_back({.opcode = Opcode::Identify, .source = {place(local_, 1)}, .number = byte});
    } else if (chance(6)) {
      program_.push_back({.opcode = Opcode::Configure,
                          .number = static_cast<uint32_t>(below(100)),
                          .target = static_cast<uint8_t>(ConfigureRegister::Tracepoint)});
    } else {
      // A long run fills the unit's queue, and puts earlier instructions beyond the reach of an exact wait.
      const Instruction nothing{.unit = kUnits.at(below(kUnitCount))};
      program_.insert(program_.end(), chance(8) ? 70 : 1, nothing);
    }
  }

  /// It reaches the top bits of the counts, and adds the same products so often that an accumulator may wrap.
  void add_long_one() {
    const Parts parts = split();
    const bool is_wide = chance(2);
    const int count = is_wide ? kLongestRow - below(2) : 5;
    const int rows = is_wide ? 3 : (1 << kRowsBits) - below(2);
    Instruction it = sums(chance(3) ? Opcode::Filter : Opcode::MatMul, parts.read, count, rows);
    it.finishes = false;
    if (!chance(3)) {
      it.source.step = it.source.row_step = it.accumulator.step = it.accumulator.row_step = 0;
      it.is_high = true;
    }
    program_.push_back(it);
  }

  /// The waits that the program needs, and a few that it does not.
  Program with_waits() {
    Program program = synchronise(program_, lanes_).program;
    for (Instruction& it : program) {
      if (it.wait || it.opcode == Opcode::Configure || !chance(16)) continue;
      const int least = unit_of(it) == Unit::Drain ? 1 : 0;
      const Unit unit = kUnits.at(below(kUnitCount));
      it.wait = Wait{unit, static_cast<uint8_t>(least + below(chance(2) ? 3 : (1 << kPendingBits) - least))};
    }
    return program;
  }

  const Architecture& arch_;
  int lanes_;
  int least_part_;  ///< holds a tile, or parameters
  std::mt19937_64 random_;
  Window local_;
  Window accumulators_;
  std::array<Window, 2> dram_;
  int dump_end_;
  int longest_;           ///< of most counts
  int operations_;        ///< each of which is one instruction or several
  int amplitude_;         ///< of most digits
  int wildness_;          ///< of 64 numbers, how many are extreme
  int logged_;            ///< of 4 results, how many go to the output at once
  std::vector<int> mix_;  ///< each Kind, as often as this program likes it
  bool has_tile_ = false;
  bool has_parameters_ = false;
  Bytes constants_;
  Program program_;
};

}  // namespace
}  // namespace systola::int8

namespace systola {

RandomCase random_int8_case(const Architecture& arch, uint64_t seed) {
  return int8::Generator(arch, seed, std::getenv("SYSTOLA_BRIEF") != nullptr).generate();
}

}  // namespace systola
