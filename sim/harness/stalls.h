#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace systola {

/// When one channel holds back. Spells of free flow, light and heavy stalling alternate, so that queues both run dry
/// and fill up. Without a seed it never stalls.
class Stalls {
 public:
  explicit Stalls(std::optional<uint64_t> seed) : is_on_(seed.has_value()), state_(seed.value_or(0)) {}

  /// An independent source, for another channel.
  Stalls fork() { return Stalls(is_on_ ? std::optional(draw(UINT64_MAX)) : std::nullopt); }

  /// Asked once a cycle.
  bool allows() {
    if (!is_on_) return true;
    constexpr std::array<uint64_t, 8> kSixteenthsStalled = {0, 0, 0, 2, 4, 8, 14, 16};
    if (draw(64) == 0) stalled_ = kSixteenthsStalled.at(draw(kSixteenthsStalled.size()));
    return draw(16) >= stalled_;
  }

  /// A random number below `limit`, or 0 without a seed. This is SplitMix64; <random> is slow to compile and to seed.
  uint64_t draw(uint64_t limit) {
    if (!is_on_) return 0;
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return (mixed ^ mixed >> 31) % limit;
  }

 private:
  bool is_on_;
  uint64_t state_;
  uint64_t stalled_ = 0;
};

}  // namespace systola
