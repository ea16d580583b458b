#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace systola {

using Seconds = std::chrono::duration<double>;

/// Whether `is_done` became true in time. Only the pauses between polls count as time, so a process that was suspended
/// does not take that for a hang. Pauses grow with the wait, of which they add about a hundredth.
template <typename Condition>
bool poll(Seconds timeout, Condition is_done) {
  constexpr int kPollsBeforePausing = 8;
  constexpr Seconds kShortestPause{20e-6};
  for (int i = 0; i < kPollsBeforePausing; ++i) {
    if (is_done()) return true;
  }
  for (Seconds waited{0}; waited < timeout;) {
    const Seconds pause = std::max(kShortestPause, waited / 64);
    std::this_thread::sleep_for(pause);
    waited += pause;
    if (is_done()) return true;
  }
  return false;
}

}  // namespace systola
