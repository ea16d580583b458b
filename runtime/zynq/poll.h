#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "runtime/driver/systola_platform.h"

namespace systola {

using Seconds = std::chrono::duration<double>;

/// For what takes microseconds.
constexpr Seconds kShortTimeout = std::chrono::microseconds(SYSTOLA_SHORT_TIMEOUT_US);

/// A timeout for the C driver, to which 0 would mean its default.
inline uint64_t to_microseconds(Seconds timeout) {
  return static_cast<uint64_t>(std::clamp(1e6 * timeout.count(), 1.0, 1e18));
}

inline void sleep_microseconds(void* /*context*/, uint32_t microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

/// Whether `is_done` became true in time. It waits as systola_keep_waiting does.
template <typename Condition>
bool poll(Seconds timeout, Condition is_done) {
  const SystolaPlatform platform{.pause = sleep_microseconds};
  SystolaWait wait{.timeout_us = to_microseconds(timeout)};
  while (!is_done()) {
    if (!systola_keep_waiting(&wait, &platform)) return false;
  }
  return true;
}

}  // namespace systola
