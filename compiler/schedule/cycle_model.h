#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/access.h"
#include "arch/architecture.h"

namespace systola {

/// When the cycle model expects an instruction to run.
struct Timing {
  int64_t start = 0;
  int64_t end = 0;  ///< from here on, other units may use its results and overwrite its operands
  /// The unit that held it up last: its own if nothing did, Unit::Decoder if it arrived late.
  Unit waited_for = Unit::Decoder;
};

/// The latest end among the instructions of other units that one must wait for.
struct Readiness {
  int64_t cycle = 0;
  Unit unit = Unit::Decoder;
};

/// Estimates the timing of our core, an instruction at a time in program order. docs/hardware.md has the latencies.
class CycleModel {
 public:
  CycleModel(const Architecture& arch, const Bus& bus);

  /// When the instruction could start if the decoder had handed it over in time.
  int64_t earliest_start(const Instruction& instruction, int64_t ready) const;

  Timing issue(const Instruction& instruction, Readiness ready);

  /// The length of a run of the instructions so far, with the driver's probe.
  int64_t total_cycles() const;

 private:
  struct UnitState {
    int64_t free = 0;             ///< for its next instruction
    std::vector<int64_t> leaves;  ///< when the latest instructions leave its queue, as a ring
    size_t issued = 0;
  };

  int64_t decode(UnitState& unit);
  int64_t bus_cycles(const Instruction& instruction) const;
  int64_t latency(Unit unit, const Instruction& instruction) const;

  const Architecture& arch_;
  Bus bus_;
  int instruction_bytes_;
  std::array<UnitState, kUnitCount> units_;
  int64_t decoder_bytes_ = 0;  ///< the decoder's clock, in bytes of the instruction stream
  int64_t tile_started_ = 0;   ///< when the array took over the latest weights
  int64_t weights_ready_ = 0;
  bool weights_are_new_ = false;
  int64_t last_end_ = 0;
};

struct Estimate {
  std::vector<Timing> timings;  ///< of each instruction
  int64_t cycles = 0;
};

/// An estimate of how any program runs on our core.
Estimate estimate_cycles(const Program& program, const Architecture& arch, const Bus& bus);

/// Of instructions that have their timings.
Readiness readiness_after(std::span<const int32_t> earlier, const Program& program, const std::vector<Timing>& timings);

}  // namespace systola
