#include "compiler/int8/schedule/interleave.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/int8/schedule/pace.h"

namespace systola::int8 {
namespace {

class Interleaver {
 public:
  Interleaver(const std::vector<PlacedStep>& steps, const Target& target)
      : steps_(steps), pace_(target), ends_(steps.size()) {
    for (int32_t step = 0; step < std::ssize(steps); ++step) {
      queues_[static_cast<size_t>(steps[step].stream)].steps.push_back(step);
    }
  }

  StagedProgram run() {
    clear_accumulators(Stream::Array, Opcode::MatMul);
    clear_accumulators(Stream::Window, Opcode::Filter);
    for (size_t issued = 0; issued < steps_.size();) {
      Queue* best = nullptr;
      std::pair<int64_t, int32_t> earliest;
      for (Queue& queue : queues_) {
        const std::optional<int64_t> start = start_cycle(queue);
        if (!start || (best != nullptr && earliest < std::pair(*start, queue.steps[queue.next]))) continue;
        best = &queue;
        earliest = {*start, queue.steps[queue.next]};
      }
      for (const size_t end = group_end(*best); best->next < end; ++issued) issue(best->steps[best->next++]);
    }
    return std::move(staged_);
  }

 private:
  struct Queue {
    std::vector<int32_t> steps;
    size_t next = 0;
  };

  void clear_accumulators(Stream stream, Opcode opcode) {
    const Queue& queue = queues_[static_cast<size_t>(stream)];
    if (queue.steps.empty()) return;
    int last = 0;
    for (const int32_t step : queue.steps) {
      const Instruction& it = steps_[step].instruction;
      last = std::max(last, it.accumulator.at(it.rows - 1, static_cast<int>(it.count) - 1));
    }
    add({.opcode = opcode, .count = static_cast<uint32_t>(last + 1), .accumulator = {.step = 1}, .reads_zeros = true},
        steps_[queue.steps.front()].stage, 0);
  }

  /// An instruction that finishes sums goes together with its Drains.
  size_t group_end(const Queue& queue) const {
    size_t end = queue.next + 1;
    while (end < queue.steps.size() && steps_[queue.steps[end]].instruction.opcode == Opcode::Drain) ++end;
    return end;
  }

  int64_t ready_cycle(int32_t step) const {
    int64_t ready = 0;
    for (const int32_t earlier : steps_[step].after) {
      if (earlier != kNoStep) ready = std::max(ready, ends_[earlier].value_or(0));
    }
    return ready;
  }

  /// Nothing if the queue is empty, or waits for another.
  std::optional<int64_t> start_cycle(const Queue& queue) const {
    if (queue.next == queue.steps.size()) return std::nullopt;
    const PlacedStep& head = steps_[queue.steps[queue.next]];
    for (size_t index = queue.next, end = group_end(queue); index < end; ++index) {
      for (const int32_t earlier : steps_[queue.steps[index]].after) {
        if (earlier != kNoStep && !ends_[earlier] && steps_[earlier].stream != head.stream) return std::nullopt;
      }
    }
    const int64_t start = pace_.start_cycle(head.instruction, ready_cycle(queue.steps[queue.next]));
    return head.instruction.finishes ? std::max(start, ready_cycle(queue.steps[queue.next + 1])) : start;
  }

  void issue(int32_t step) {
    Instruction instruction = steps_[step].instruction;
    const PieceAddress& parameters = steps_[step].parameters;
    if (instruction.opcode == Opcode::Drain && std::exchange(parameters_, parameters) == parameters) {
      instruction.loads_constants = false;
      instruction.constants = 0;
    }
    ends_[step] = add(instruction, steps_[step].stage, ready_cycle(step));
  }

  int64_t add(const Instruction& instruction, int stage, int64_t ready) {
    staged_.program.push_back(instruction);
    staged_.stages.push_back(stage);
    return pace_.issue(instruction, ready).end;
  }

  const std::vector<PlacedStep>& steps_;
  Pace pace_;
  std::array<Queue, kStreamCount> queues_;
  std::vector<std::optional<int64_t>> ends_;  ///< of the steps that have been issued
  PieceAddress parameters_;                   ///< that the drain holds
  StagedProgram staged_;
};

}  // namespace

StagedProgram interleave(const std::vector<PlacedStep>& steps, const Target& target) {
  return Interleaver(steps, target).run();
}

}  // namespace systola::int8
