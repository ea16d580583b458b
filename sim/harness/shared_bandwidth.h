#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace systola {

/// The bandwidth of a DRAM, which serves beats in the order in which they ask. No channel asks for more than one at a
/// time, so busy channels take turns. Time that passes unused is lost.
class SharedBandwidth {
 public:
  explicit SharedBandwidth(double bytes_per_cycle) : cycles_per_byte_(1 / bytes_per_cycle) {}

  /// Gives the cycle, from `cycle` on, in which the bytes move.
  int64_t reserve(int64_t cycle, int bytes) {
    const double start = std::max(free_from_, static_cast<double>(cycle));
    free_from_ = start + bytes * cycles_per_byte_;
    return static_cast<int64_t>(start);
  }

 private:
  double cycles_per_byte_;
  double free_from_ = 0;
};

/// The wait of one channel's next beat out of DRAM.
class Turn {
 public:
  explicit Turn(SharedBandwidth& bandwidth) : bandwidth_(bandwidth) {}

  /// The first call since `end` joins the queue.
  bool has_come(int64_t cycle, int bytes) {
    if (!due_) due_ = bandwidth_.reserve(cycle, bytes);
    return *due_ <= cycle;
  }

  void end() { due_.reset(); }

 private:
  SharedBandwidth& bandwidth_;
  std::optional<int64_t> due_;
};

}  // namespace systola
