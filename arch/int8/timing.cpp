#include "arch/int8/timing.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "arch/int8/arithmetic.h"
#include "arch/int8/core_sizes.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

constexpr int kOfferCycles = 3;  ///< from passing its wait until an instruction can start
constexpr int kRetireCycles = 3;
constexpr int kDrainCycles = 18;   ///< from taking a sum until others see its result
constexpr int kRoomCycles = 6;     ///< from taking a sum until its place is free
constexpr int kWindowCycles = 11;  ///< from a read until its sum is finished
constexpr int kMoverCycles = 14;   ///< beyond DRAM's latency
constexpr int kPrologueCycles = 30;

/// The steps of a Filter in each row beyond its items, and after its last row.
std::pair<int, int> extra_steps(const Instruction& it) {
  const int delay = std::max(it.taps - 1 - it.lead, 0);
  const int flush = std::min<int>(it.trail, delay);
  return {delay - flush, flush};
}

bool has_taps(const Instruction& it) { return it.opcode == Opcode::Filter && !it.reads_zeros; }

int steps_per_item(const Instruction& it) { return it.wide_result || it.wide_source ? 2 : 1; }

/// The read ports of local memory in one cycle. Units ask in the order of their priority.
class Banks {
 public:
  bool grant(int address) {
    const unsigned bank = 1U << address % kLocalBanks;
    return (std::exchange(used_, used_ | bank) & bank) == 0;
  }

 private:
  unsigned used_ = 0;
};

/// Counts things that each become available in a given cycle, in order.
class Tally {
 public:
  explicit Tally(int initial = 0) : given_(initial) { cycles_.fill(0); }

  bool has(int64_t now) const { return taken_ < given_ && cycles_[taken_ % kWaitingSums] <= now; }
  void take() { ++taken_; }
  void give(int64_t cycle) { cycles_[given_++ % kWaitingSums] = cycle; }

 private:
  std::array<int64_t, kWaitingSums> cycles_;
  uint64_t given_;
  uint64_t taken_ = 0;
};

/// Where a unit is in its instruction.
struct Progress {
  const Instruction* it = nullptr;  ///< null while it idles
  int constants_left = 0;           ///< steps before the first row
  int row = 0;
  int step = 0;
  int row_steps = 0;
  int flush_left = 0;  ///< steps after the last row
};

struct UnitState {
  std::vector<int32_t> instructions;  ///< of the program
  // How many of them have come so far.
  size_t decoded = 0;
  size_t passed = 0;
  size_t started = 0;
  size_t done = 0;
  size_t finished = 0;
  int offered = 0;  ///< have passed their waits, and not started

  Progress progress;
  Tally room{kWaitingSums};
  Tally sums;
  double bytes_moved = 0;  ///< of its oldest move
};

class CoreModel {
 public:
  CoreModel(std::span<const Instruction> program, const Target& target)
      : program_(program),
        target_(target),
        array_cycles_(target.dsp_generation == 1 ? 9 + ceil_log2(target.array_size)
                                                 : 10 + ceil_log2(target.array_size)),
        tickets_(program.size()),
        offers_(program.size()) {
    estimate_.timings.resize(program.size(), {0, kNever});
    for (size_t index = 0; index < program.size(); ++index) {
      const Instruction& it = program[index];
      if (it.wait) tickets_[index] = std::ssize(units_[it.wait->unit].instructions) - it.wait->pending;
      if (const std::optional<Unit> unit = unit_of(it))
        units_[*unit].instructions.push_back(static_cast<int32_t>(index));
      if (it.opcode == Opcode::Load || it.opcode == Opcode::Store) estimate_.traffic.data_bytes += bytes_of(it);
    }
    estimate_.traffic.instruction_bytes = std::ssize(program) * kInstructionBytes;
  }

  Estimate run() {
    constexpr int64_t kLongestSilence = 1 << 22;
    for (now_ = kPrologueCycles; unfinished_ > 0 || decoded_ < program_.size(); ++now_) {
      Banks banks;
      step_array(banks);
      step_window(banks);
      step_drain(banks);
      share_dram();
      for (const Unit unit : kUnits) advance_queue(units_[unit]);
      SYSTOLA_CHECK(now_ - last_decode_ < kLongestSilence * kQueueDepth, "the program's units wait for each other");
    }
    // The probe is a Load and then a Store.
    const MemorySystem& memory = target_.memory;
    estimate_.cycles = now_ + memory.read_latency_cycles + memory.write_latency_cycles / 2 + 2 * kMoverCycles;
    return std::move(estimate_);
  }

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  int64_t bytes_of(const Instruction& move) const {
    return round_up<int64_t>(int64_t{move.count} * target_.vector_bytes(), target_.memory.beat_bytes);
  }

  /// Whether it took an instruction.
  bool decode() {
    if (decoded_ == program_.size()) return false;
    if (const std::optional<Unit> unit = unit_of(program_[decoded_])) {
      UnitState& own = units_[*unit];
      if (own.decoded - own.passed > kQueueDepth) return false;
      ++own.decoded;
      ++unfinished_;
    } else {
      if (unfinished_ > 0) return false;
      estimate_.timings[decoded_] = {now_, now_};
    }
    ++decoded_;
    last_decode_ = now_;
    return true;
  }

  void advance_queue(UnitState& unit) {
    if (unit.finished < unit.passed && estimate_.timings[unit.instructions[unit.finished]].end <= now_) {
      estimate_.timings[unit.instructions[unit.finished++]].end = now_;
      --unfinished_;
    }
    if (unit.passed == unit.decoded || unit.offered == 2) return;
    const int32_t index = unit.instructions[unit.passed];
    const Instruction& it = program_[index];
    if (it.wait && static_cast<int64_t>(units_[it.wait->unit].finished) < tickets_[index]) return;
    ++unit.passed;
    offers_[index] = now_ + kOfferCycles;
    if (it.opcode == Opcode::NoOp) {
      estimate_.timings[index] = {now_, now_ + 2};
    } else {
      ++unit.offered;
    }
  }

  /// The instruction that the unit would start next.
  const Instruction* offer(UnitState& unit) const {
    if (unit.offered == 0) return nullptr;
    while (program_[unit.instructions[unit.started]].opcode == Opcode::NoOp) ++unit.started;
    const int32_t index = unit.instructions[unit.started];
    return offers_[index] <= now_ ? &program_[index] : nullptr;
  }

  void start(UnitState& unit) {
    --unit.offered;
    estimate_.timings[unit.instructions[unit.started++]].start = now_;
  }

  void finish(const Instruction& it, int cycles) { estimate_.timings[&it - program_.data()].end = now_ + cycles; }

  /// Takes a step of a row. The instruction is over if that was its last.
  void advance(Progress& at, int retire_cycles) {
    if (at.row < at.it->rows && ++at.step == at.row_steps) {
      at.step = 0;
      ++at.row;
    }
    if (at.row == at.it->rows && at.flush_left-- == 0) finish(*std::exchange(at.it, nullptr), retire_cycles);
  }

  void step_array(Banks& banks) {
    UnitState& unit = units_[Unit::Array];
    Progress& at = unit.progress;
    if (const Instruction* it = at.it; it != nullptr && (!it->finishes || unit.room.has(now_))) {
      if (!it->reads_zeros) banks.grant(it->source.at(at.row, at.step));
      if (it->finishes) give_sum(unit, array_cycles_);
      if (shadow_free_ == kNever && columns_loaded_ == 0) shadow_free_ = now_ + 3;
      advance(at, kRetireCycles);
    }
    const Instruction* next = offer(unit);
    if (next == nullptr) return;
    if (next->loads_constants && !next->reads_zeros) {
      if (columns_loaded_ < next->lanes) {
        if (shadow_free_ <= now_ && banks.grant(next->constants + columns_loaded_)) ++columns_loaded_;
        return;
      }
      if (at.it != nullptr) return;
      columns_loaded_ = 0;
      shadow_free_ = kNever;
    }
    if (at.it != nullptr) return;
    at = {.it = next, .row_steps = static_cast<int>(next->count)};
    start(unit);
  }

  void give_sum(UnitState& unit, int cycles) const {
    unit.room.take();
    unit.sums.give(now_ + cycles);
  }

  void step_window(Banks& banks) {
    UnitState& unit = units_[Unit::Window];
    Progress& at = unit.progress;
    if (const Instruction* it = at.it; it != nullptr && at.constants_left > 0) {
      if (banks.grant(it->constants + at.constants_left - 1)) --at.constants_left;
    } else if (it != nullptr && at.row == it->rows) {
      advance(at, kRetireCycles);
    } else if (it != nullptr && (!it->finishes || unit.room.has(now_))) {
      const int item = it->wide_source ? at.step / 2 : at.step;
      const bool is_low = it->wide_source && at.step % 2 == 0;
      const int address = it->source.at(at.row, item) + (is_low ? it->low_source + (1 << 16) - it->source.first : 0);
      if (it->reads_zeros || banks.grant(address)) {
        if (it->finishes && !is_low && item < static_cast<int>(it->count)) give_sum(unit, kWindowCycles);
        advance(at, kRetireCycles);
      }
    }
    const Instruction* next = at.it == nullptr ? offer(unit) : nullptr;
    if (next == nullptr) return;
    const auto [extra, flush] = extra_steps(*next);
    at = {.it = next,
          .constants_left = has_taps(*next) ? next->taps : 0,
          .row_steps = static_cast<int>(next->count) * steps_per_item(*next) + extra,
          .flush_left = flush};
    start(unit);
  }

  void step_drain(Banks& banks) {
    UnitState& unit = units_[Unit::Drain];
    Progress& at = unit.progress;
    if (const Instruction* it = at.it; it != nullptr && at.constants_left > 0) {
      if (banks.grant(it->constants + kParameterRows - at.constants_left)) --at.constants_left;
    } else if (it != nullptr && it->opcode == Opcode::LoadTable) {
      if (banks.grant(it->source.first + at.step * kEntryBytes / target_.array_size)) advance(at, kDrainCycles);
    } else if (it != nullptr) {
      const int steps = steps_per_item(*it);
      const int offset = at.step / steps * it->source.step;
      UnitState& source = units_[it->unit];
      if (steps == 2 && at.step % 2 == 0) {
        if (!it->wide_source || banks.grant(it->low_source + offset)) advance(at, kDrainCycles);
      } else if (source.sums.has(now_) &&
                 (it->combination == Combination::None || banks.grant(it->source.first + offset))) {
        source.sums.take();
        source.room.give(now_ + kRoomCycles);
        advance(at, kDrainCycles);
      }
    }
    const Instruction* next = at.it == nullptr ? offer(unit) : nullptr;
    if (next == nullptr) return;
    at = {.it = next,
          .constants_left = next->loads_constants ? kParameterRows : 0,
          .row_steps = static_cast<int>(next->count) * steps_per_item(*next)};
    start(unit);
  }

  /// The oldest move whose data may flow, after starting any that is offered.
  const Instruction* flowing_move(Unit mover) {
    UnitState& unit = units_[mover];
    if (offer(unit) != nullptr) start(unit);
    while (unit.done < unit.started && program_[unit.instructions[unit.done]].opcode == Opcode::NoOp) ++unit.done;
    if (unit.done == unit.started) return nullptr;
    const int32_t index = unit.instructions[unit.done];
    const int delay = kMoverCycles / 2 + (mover == Unit::Reader ? target_.memory.read_latency_cycles : 0);
    return estimate_.timings[index].start + delay <= now_ ? &program_[index] : nullptr;
  }

  /// The instruction stream takes what it needs, and the reader and the writer share the rest.
  void share_dram() {
    const MemorySystem& memory = target_.memory;
    const std::array moves{flowing_move(Unit::Reader), flowing_move(Unit::Writer)};
    const int movers = (moves[0] != nullptr ? 1 : 0) + (moves[1] != nullptr ? 1 : 0);
    const double fetched = std::min({memory.bytes_per_cycle / (1 + movers * memory.ports), 1.0 * memory.beat_bytes,
                                     kInstructionBytes - fetched_bytes_});
    if ((fetched_bytes_ += fetched) >= kInstructionBytes && decode()) fetched_bytes_ = 0;
    if (movers == 0) return;
    const double share = std::min((memory.bytes_per_cycle - fetched) / movers,
                                  1.0 * std::min(memory.ports * memory.beat_bytes, target_.vector_bytes()));
    for (const Unit mover : {Unit::Reader, Unit::Writer}) {
      const Instruction* move = moves[static_cast<int>(mover)];
      if (move == nullptr) continue;
      UnitState& unit = units_[mover];
      const auto bytes = static_cast<double>(std::max<int64_t>(bytes_of(*move), memory.least_burst_bytes));
      if ((unit.bytes_moved += share) < bytes) continue;
      unit.bytes_moved -= bytes;
      ++unit.done;
      finish(*move, kMoverCycles / 2 + (mover == Unit::Writer ? memory.write_latency_cycles : 0));
    }
  }

  std::span<const Instruction> program_;
  const Target& target_;
  int array_cycles_;              ///< from a read until its sum is finished
  std::vector<int64_t> tickets_;  ///< how many instructions of the unit that each waits for must have finished
  std::vector<int64_t> offers_;   ///< when each can start
  ByUnit<UnitState> units_;
  Estimate estimate_;
  int64_t now_ = 0;
  size_t decoded_ = 0;
  int64_t unfinished_ = 0;
  int64_t last_decode_ = 0;
  double fetched_bytes_ = 0;
  int columns_loaded_ = 0;
  int64_t shadow_free_ = 0;  ///< when the array can start to load another tile
};

}  // namespace

int64_t busy_cycles(const Instruction& instruction) {
  if (instruction.opcode == Opcode::NoOp || instruction.opcode == Opcode::Configure) return 0;
  const int64_t steps = instruction.vectors() * steps_per_item(instruction);
  if (instruction.opcode == Opcode::Drain && instruction.loads_constants) return steps + kParameterRows;
  if (!has_taps(instruction)) return steps;
  const auto [extra, flush] = extra_steps(instruction);
  return instruction.taps + steps + int64_t{instruction.rows} * extra + flush;
}

double cycles_per_vector(const Target& target) {
  const MemorySystem& memory = target.memory;
  return std::max(1.0,
                  target.vector_bytes() / std::min(memory.bytes_per_cycle, 1.0 * memory.ports * memory.beat_bytes));
}

Estimate estimate_cycles(std::span<const Instruction> program, const Target& target) {
  return CoreModel(program, target).run();
}

}  // namespace systola::int8
