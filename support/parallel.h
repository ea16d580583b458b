#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace systola {

/// Calls `work(i)` for each i below `count`, on every core. An exception ends the calls and reaches the caller.
template <typename Work>
void parallel_for(size_t count, Work work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t i = 1; i < std::min<size_t>(count, std::thread::hardware_concurrency()); ++i) {
    threads.push_back(std::async(std::launch::async, take_turns));
  }
  take_turns();
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace systola
