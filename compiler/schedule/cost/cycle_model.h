#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "arch/access.h"
#include "arch/isa/timing.h"
#include "arch/target.h"
#include "compiler/schedule/cost/dram_model.h"
#include "compiler/schedule/cost/scoreboard_model.h"

namespace systola {

/// Estimates the timing of our core, an instruction at a time in program order. The table of units has the latencies.
class CycleModel {
 public:
  /// An instruction with what it uses, worked out once for a scheduler that asks about it many times.
  struct Decoded {
    const Instruction* instruction;
    Unit unit;
    Accesses accesses;
    int port;
  };

  explicit CycleModel(const Target& target);

  Decoded decode(const Instruction& instruction) const;

  /// When the unit can take another instruction.
  int64_t free_cycle(Unit unit) const { return units_[static_cast<size_t>(unit)].free; }

  /// When the instruction could start if it came next and the decoder handed it over in time, and who it waits for.
  Readiness earliest_start(const Decoded& next) const;

  Timing issue(const Decoded& next);

  /// The length of a run of the instructions so far, with the driver's probe.
  int64_t total_cycles() const;

  /// Counted only with a board.
  Traffic traffic() const { return dram_ ? dram_->traffic() : Traffic(); }

 private:
  /// Local memory's ports are numbered twice the bank, plus one for writing.
  static constexpr int kPortCount = 16;
  static constexpr int kNoPort = -1;

  struct UnitState {
    int64_t free = 0;
    std::vector<int64_t> leaves;  ///< when the latest instructions leave its queue, as a ring
    size_t oldest = 0;
    int port = kNoPort;  ///< that its latest instruction uses
  };

  int64_t arrival_cycle(const UnitState& unit);
  int64_t busy_cycles(Unit unit, const Instruction& instruction) const;
  int64_t vector_unit_gap(const Instruction& instruction) const;
  void claim_port(Unit owner, int64_t start);

  const Target& target_;
  int instruction_bytes_;
  int local_bank_bits_;
  double decode_cycles_;  ///< for each instruction
  ScoreboardModel scoreboard_;
  std::optional<DramModel> dram_;  ///< a board's
  std::array<UnitState, kUnitCount> units_;
  double decoder_cycle_ = 0;
  std::array<int64_t, 2> tile_starts_{};  ///< when the array took over the latest weights, and those before them
  std::array<int64_t, kPortCount> claimed_until_{};
  bool weights_are_new_ = false;
  Instruction last_vector_instruction_;
  int64_t last_end_ = 0;
};

struct Estimate {
  std::vector<Timing> timings;  ///< of each instruction
  int64_t cycles = 0;
  Traffic traffic;
};

/// An estimate of how any program runs on our core.
Estimate estimate_cycles(std::span<const Instruction> program, const Target& target);

}  // namespace systola
