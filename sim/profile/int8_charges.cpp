#include "sim/profile/int8_charges.h"

#include <algorithm>
#include <optional>

#include "sim/profile/profiled_program.h"
#include "support/error.h"

namespace systola {
namespace {

/// The time in which an instruction is under way.
struct Stint {
  int64_t instruction;
  int64_t start;
  int64_t end;
};

class Charger {
 public:
  Charger(const int8::Program& program, const Timeline& timeline) : program_(program) {
    for (int64_t index = 0; index < std::ssize(program); ++index) {
      const int8::Instruction& instruction = program[index];
      const std::optional<int8::Unit> unit = unit_of(instruction);
      if (!unit || instruction.opcode == int8::Opcode::NoOp) continue;
      stints_[*unit].push_back({index, timeline.timings[index].start, timeline.timings[index].end});
    }
  }

  void charge(const ArraySpan& span) {
    while (now_ < span.end) {
      const Charge next = span.state == ArrayState::Busy ? take_vectors(span.end) : explain_wait(span);
      if (!charges_.empty() && charges_.back().state == next.state && charges_.back().instruction == next.instruction) {
        charges_.pop_back();
      }
      now_ = charges_.emplace_back(next).end;
    }
  }

  std::vector<Charge> take() { return std::move(charges_); }

 private:
  /// The MatMul that takes the next vector.
  std::optional<int64_t> mat_mul() const {
    const std::vector<Stint>& stints = stints_[int8::Unit::Array];
    if (next_[int8::Unit::Array] == stints.size()) return std::nullopt;
    return stints[next_[int8::Unit::Array]].instruction;
  }

  Charge take_vectors(int64_t end) {
    const std::optional<int64_t> index = mat_mul();
    SYSTOLA_CHECK(index.has_value(), "the array was busy for longer than the program's MatMuls take");
    const int64_t count = std::min(end - now_, program_[*index].vectors() - taken_);
    taken_ += count;
    if (taken_ == program_[*index].vectors()) {
      taken_ = 0;
      ++next_[int8::Unit::Array];
    }
    return {ArrayState::Busy, *index, now_ + count};
  }

  Charge explain_wait(const ArraySpan& span) {
    int8::Unit named = int8::Unit::Window;
    if (span.state == ArrayState::WaitsForDram0Read) named = int8::Unit::Reader;
    if (span.state == ArrayState::WaitsForDram0Write) named = int8::Unit::Writer;
    if (const std::optional<int64_t> index = mat_mul(); index && span.state == ArrayState::WaitsForWeights) {
      // Once it has its tile, only a drain that falls behind can hold a MatMul up.
      const int8::Instruction& it = program_[*index];
      if (!it.finishes || (it.loads_constants && taken_ == 0)) return {kWaitsForTile, *index, span.end};
      named = int8::Unit::Drain;
    }
    int64_t end = span.end;
    for (const int8::Unit unit :
         {named, int8::Unit::Window, int8::Unit::Drain, int8::Unit::Reader, int8::Unit::Writer}) {
      const std::vector<Stint>& stints = stints_[unit];
      size_t& next = next_[unit];
      while (next < stints.size() && stints[next].end <= now_) ++next;
      if (next == stints.size()) continue;
      const Stint& stint = stints[next];
      if (stint.start <= now_) {
        return {static_cast<ArrayState>(trace_unit(unit)), stint.instruction, std::min(end, stint.end)};
      }
      end = std::min(end, stint.start);
    }
    return {ArrayState::HasNoInstruction, charges_.empty() ? 0 : charges_.back().instruction, end};
  }

  const int8::Program& program_;
  int8::ByUnit<std::vector<Stint>> stints_;
  int8::ByUnit<size_t> next_{};  ///< the first of each unit's stints that is not over
  int64_t taken_ = 0;            ///< of the vectors of the array's
  int64_t now_ = 0;
  std::vector<Charge> charges_;
};

}  // namespace

void delay_drains(const int8::Program& program, Timeline& timeline) {
  int64_t earliest = 0;
  for (size_t index = 0; index < program.size(); ++index) {
    const int8::Instruction& it = program[index];
    int64_t& start = timeline.timings[index].start;
    if (it.finishes) earliest = std::max(earliest, start);
    if (it.opcode == int8::Opcode::Drain || it.opcode == int8::Opcode::LoadTable) start = std::max(start, earliest);
  }
}

std::vector<Charge> find_charges(const int8::Program& program, const Timeline& timeline) {
  Charger charger(program, timeline);
  for (const ArraySpan& span : timeline.array) charger.charge(span);
  return charger.take();
}

}  // namespace systola
