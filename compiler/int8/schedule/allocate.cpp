#include "compiler/int8/schedule/allocate.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "compiler/int8/schedule/pace.h"
#include "compiler/int8/schedule/room.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

/// The part of DRAM0 that holds pieces which do not fit in local memory.
class SpillArea {
 public:
  struct Slot {
    int64_t address = 0;
    int32_t last_load = kNoStep;
  };

  explicit SpillArea(int64_t first) : end_(first), used_(first) {}

  int64_t end() const { return end_; }
  int64_t used() const { return used_; }

  Slot take(int size) {
    used_ += slot_size(size);
    std::deque<Slot>& free = free_[slot_size(size)];
    if (free.empty()) return {std::exchange(end_, end_ + slot_size(size))};
    const Slot slot = free.front();
    free.pop_front();
    return slot;
  }

  void release(const Slot& slot, int size) {
    used_ -= slot_size(size);
    free_[slot_size(size)].push_back(slot);
  }

 private:
  static int slot_size(int size) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(size))); }

  int64_t end_;
  int64_t used_;
  std::map<int, std::deque<Slot>> free_;
};

/// An operation with the Drains that follow it, which no Load or Store may come between, and roughly when they run.
struct Use {
  std::span<const Operation> operations;
  const Task* task;
  Timing timing;
};

class Allocator {
 public:
  Allocator(const std::vector<Task>& tasks, const std::vector<Piece>& pieces, int64_t dram0_vectors,
            const Target& target)
      : target_(target),
        room_(target),
        vector_cycles_(cycles_per_vector(target)),
        pieces_(pieces),
        states_(pieces.size()),
        space_(room_.depth),
        spills_(dram0_vectors) {
    for (const Task& task : tasks) {
      Pace pace(target);
      for (const auto* operations : {&task.table_loads, &task.operations}) {
        for (const Operation& operation : *operations) add_use(operation, task, pace.issue(operation.instruction, 0));
      }
      allocation_.rooms.resize(std::max<size_t>(allocation_.rooms.size(), task.stage + 1));
    }
  }

  Allocation run() {
    for (now_ = 0; now_ < std::ssize(uses_); ++now_) place(uses_[now_]);
    allocation_.dram0_vectors = spills_.end();
    return std::move(allocation_);
  }

 private:
  static constexpr int kAbsent = -1;

  struct State {
    std::vector<int> uses;
    size_t uses_done = 0;
    int last_write = -1;  ///< among the uses
    int address = kAbsent;
    int32_t writer = kNoStep;  ///< the Load or the latest Drain
    int32_t store = kNoStep;
    int stage = 0;  ///< that made it
    SpillArea::Slot slot;

    int next_use() const { return uses[uses_done]; }
    bool is_dirty() const { return last_write >= 0 && store == kNoStep; }
  };

  /// The timing counts from the start of the task.
  void add_use(const Operation& operation, const Task& task, const Timing& timing) {
    if (operation.instruction.opcode != Opcode::Drain) {
      uses_.push_back({std::span(&operation, 0), &task, {task.start + timing.start}});
    }
    Use& use = uses_.back();
    use.operations = {use.operations.data(), use.operations.size() + 1};
    use.timing.end = task.start + timing.end;
    const auto index = static_cast<int>(uses_.size()) - 1;
    for_each_piece(operation, [&](Role role, PieceId piece) {
      State& state = states_[piece];
      if (state.uses.empty() || state.uses.back() != index) state.uses.push_back(index);
      if (role < kResult) return;
      state.last_write = index;
      state.stage = task.stage;
    });
  }

  void place(const Use& use) {
    Users overwritten;
    for (const Operation& operation : use.operations) {
      for_each_piece(operation, [&](Role role, PieceId piece) {
        if (states_[piece].address != kAbsent) return;
        role >= kResult ? overwritten.add(make_room(piece, false)) : load(piece);
      });
    }
    StageRoom& room = allocation_.rooms[use.task->stage];
    room = {std::max(room.local, held_), std::max(room.dram0, spills_.used())};

    const Stream stream = use.task->unit == Unit::Array ? Stream::Array : Stream::Window;
    for (const Operation& operation : use.operations) {
      PlacedStep step = new_step(operation.instruction, use.task->stage, stream);
      if (step.instruction.opcode == Opcode::Drain) {
        step.parameters = operation.constants();
        follow(step, overwritten);
      }
      for_each_piece(operation, [&](Role role, PieceId piece) {
        if (role < kResult) follow(step, states_[piece].writer);
        address_of(step.instruction, role) += states_[piece].address;
      });
      const int32_t index = add_step(step);
      for_each_piece(operation, [&](Role role, PieceId piece) {
        if (role >= kResult) states_[piece].writer = index;
        touch(piece, index, use.timing.end);
      });
    }
    for (const Operation& operation : use.operations) {
      for_each_piece(operation, [&](Role, PieceId piece) {
        if (states_[piece].address != kAbsent && states_[piece].next_use() == now_) finish_use(piece);
      });
    }
  }

  void finish_use(PieceId piece) {
    State& state = states_[piece];
    if (state.last_write == now_ && pieces_[piece].home) store(piece);
    residents_.erase({now_, piece});
    if (++state.uses_done < state.uses.size()) {
      residents_.emplace(state.next_use(), piece);
      return;
    }
    release(piece);
    if (state.store != kNoStep && !pieces_[piece].home) spills_.release(state.slot, pieces_[piece].size);
  }

  /// Whether the present operations use the piece, or its task is still writing it.
  bool must_stay(PieceId piece) const { return states_[piece].next_use() == now_ || states_[piece].last_write >= now_; }

  /// Gives the earlier users of its place.
  Users make_room(PieceId piece, bool is_for_load) {
    const int size = pieces_[piece].size;
    while (held_ + size > room_.held && !residents_.empty() && !must_stay(residents_.rbegin()->second)) {
      evict(residents_.rbegin()->second);
    }
    const std::optional<int> address = space_.find(
        size, [&](PieceId other) { return eviction_cost(other); },
        [&](int64_t end) { return wait_cost(end, is_for_load ? size : 0); });
    if (!address) {
      refuse("local memory's {} vectors are too few for the operands of one instruction. Raise local_depth to {}",
             room_.depth, std::max(2 * room_.depth, 1024));
    }
    for (const PieceId other : space_.pieces_in(*address, size)) evict(other);
    states_[piece].address = *address;
    residents_.emplace(now_, piece);
    held_ += size;
    return space_.take(*address, size, piece);
  }

  /// In cycles, as is the next.
  std::optional<double> eviction_cost(PieceId piece) const {
    if (must_stay(piece)) return std::nullopt;
    const double moving = pieces_[piece].size * vector_cycles_ + target_.memory.read_latency_cycles;
    const auto idle = static_cast<double>(uses_[states_[piece].next_use()].timing.start - uses_[now_].timing.start);
    return (states_[piece].is_dirty() ? 3 * moving : moving) + std::max(3 * moving - idle, 0.0);
  }

  /// A Load should find its place free long before its data is due, or it holds up the Loads behind it.
  double wait_cost(int64_t free_cycle, int loaded_vectors) const {
    const auto age = static_cast<double>(uses_[now_].timing.start - free_cycle);
    if (loaded_vectors == 0) return std::max(kResultCycles - age, 0.0);
    const double least_age = loaded_vectors * vector_cycles_ + target_.memory.read_latency_cycles + kResultCycles;
    return std::max(least_age - age, 0.0) + std::max(room_.depth * vector_cycles_ / 2 - age, 0.0) / 32;
  }

  void evict(PieceId piece) {
    if (states_[piece].is_dirty()) store(piece);
    residents_.erase({states_[piece].next_use(), piece});
    release(piece);
  }

  void release(PieceId piece) {
    space_.release(std::exchange(states_[piece].address, kAbsent));
    held_ -= pieces_[piece].size;
  }

  void load(PieceId piece) {
    State& state = states_[piece];
    const Users earlier = make_room(piece, true);
    const Instruction instruction = move(Opcode::Load, piece);
    PlacedStep step =
        new_step(instruction, uses_[now_].task->stage, instruction.target == 1 ? Stream::Constants : Stream::Inputs);
    follow(step, earlier);
    follow(step, state.store);
    state.slot.last_load = state.writer = add_step(step);
    touch(piece, state.writer, uses_[now_].timing.start);
  }

  void store(PieceId piece) {
    State& state = states_[piece];
    if (!pieces_[piece].home) state.slot = spills_.take(pieces_[piece].size);
    PlacedStep step = new_step(move(Opcode::Store, piece), state.stage, Stream::Stores);
    follow(step, state.writer);
    follow(step, state.slot.last_load);
    state.store = add_step(step);
    // A Store has to share DRAM with the Loads.
    const auto cycles = static_cast<int64_t>(2 * pieces_[piece].size * vector_cycles_);
    stores_end_ = std::max(stores_end_, uses_[state.last_write].timing.end) + cycles / 2;
    touch(piece, state.store, std::min(stores_end_, uses_[now_].timing.end + 2 * cycles) + cycles);
  }

  Instruction move(Opcode opcode, PieceId piece) const {
    const DramAddress dram = pieces_[piece].home.value_or(DramAddress{0, states_[piece].slot.address});
    return {.opcode = opcode,
            .count = static_cast<uint32_t>(pieces_[piece].size),
            .source = {.first = static_cast<uint16_t>(states_[piece].address)},
            .number = static_cast<uint32_t>(dram.vector),
            .target = dram.dram};
  }

  static PlacedStep new_step(const Instruction& instruction, int stage, Stream stream) {
    return {instruction, stage, stream, Users().steps};
  }

  int32_t add_step(const PlacedStep& step) {
    allocation_.steps.push_back(step);
    return static_cast<int32_t>(allocation_.steps.size()) - 1;
  }

  size_t stream_of(int32_t step) const { return static_cast<size_t>(allocation_.steps[step].stream); }

  void follow(PlacedStep& step, int32_t earlier) const {
    if (earlier != kNoStep) step.after[stream_of(earlier)] = std::max(step.after[stream_of(earlier)], earlier);
  }

  void follow(PlacedStep& step, const Users& users) const {
    for (const int32_t earlier : users.steps) follow(step, earlier);
  }

  void touch(PieceId piece, int32_t step, int64_t end) {
    Users& users = space_.users(states_[piece].address);
    users.steps[stream_of(step)] = step;
    users.end = std::max(users.end, end);
  }

  const Target& target_;
  Room room_;
  double vector_cycles_;
  const std::vector<Piece>& pieces_;
  std::vector<State> states_;
  std::vector<Use> uses_;
  int now_ = 0;
  LocalSpace space_;
  std::set<std::pair<int, PieceId>> residents_;  ///< by their next use
  int64_t held_ = 0;
  SpillArea spills_;
  int64_t stores_end_ = 0;
  Allocation allocation_;
};

}  // namespace

Allocation allocate(const std::vector<Task>& tasks, const std::vector<Piece>& pieces, int64_t dram0_vectors,
                    const Target& target) {
  return Allocator(tasks, pieces, dram0_vectors, target).run();
}

}  // namespace systola::int8
