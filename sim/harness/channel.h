#pragma once

#include <string>
#include <vector>

#include "sim/harness/stalls.h"
#include "sim/harness/verilated_core.h"
#include "support/integers.h"

namespace systola {

/// The receiving end of a ready/valid channel that the core drives. It checks that a stalled beat holds still.
class Receiver {
 public:
  /// The pins are `prefix` followed by "valid", "ready", and each of `fields`.
  Receiver(const VerilatedCore& core, const std::string& prefix, const std::vector<std::string>& fields, Stalls stalls);

  /// Before the clock edge.
  void drive(bool has_room) { ready_.set(static_cast<int>(stalls_.allows() && has_room)); }

  /// Once the core has settled: whether a beat moves in this cycle.
  bool takes_beat() { return (valid_.is_high() || !held_.empty()) && check_beat(); }

  void reset() { held_.clear(); }

 private:
  bool check_beat();

  const VerilatedCore& core_;
  std::string prefix_;
  Pin valid_;
  Pin ready_;
  std::vector<Pin> fields_;
  Stalls stalls_;
  Bytes held_;  ///< the fields of a beat that was stalled in the last cycle
};

/// The sending end of a channel that the core receives. Once valid, it stays so until the beat moves.
class Sender {
 public:
  Sender(const VerilatedCore& core, const std::string& prefix, Stalls stalls)
      : valid_(core.pin(prefix + "valid")), ready_(core.pin(prefix + "ready")), stalls_(stalls) {}

  /// Before the clock edge. Returns whether a new beat begins, whose fields the caller must now set.
  bool drive(bool has_beat) {
    const bool begins = stalls_.allows() && has_beat && !is_offering_;
    is_offering_ = is_offering_ || begins;
    valid_.set(static_cast<int>(is_offering_));
    return begins;
  }

  /// Once the core has settled: whether a beat moves in this cycle.
  bool gives_beat() {
    if (!is_offering_ || !ready_.is_high()) return false;
    is_offering_ = false;
    return true;
  }

  void reset() { is_offering_ = false; }

 private:
  Pin valid_;
  Pin ready_;
  Stalls stalls_;
  bool is_offering_ = false;
};

}  // namespace systola
