#pragma once

// What Session keeps to itself.

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/session.h"
#include "runtime/session/host_plan.h"

namespace systola {

/// Where the runs of one call come from, and where they go.
struct Session::Feed {
  Form input_form = Form::Tensors;
  Form output_form = Form::Tensors;
  /// The inputs of every run, if they are in memory.
  const std::vector<Tensor>* tensors = nullptr;
  const std::vector<Vectors>* vectors = nullptr;
  /// The tensors of one run. Without it, a frame brings its own values.
  std::function<std::vector<Tensor>(int64_t run)> read;
  /// Without it, a frame keeps its outputs.
  OutputTaker take;
};

/// What the host does before each stage's program, and after the last. A model without metadata has none.
struct Session::Plans {
  std::vector<HostPlan> gaps;
};

/// One run, on its way through the steps.
struct Session::Frame {
  using Clock = std::chrono::steady_clock;

  enum Step : uint8_t { kHostBefore, kPack, kDevice, kUnpack, kHostAfter, kHostBetween };
  static constexpr std::array kStepNames = {"host before", "pack", "device", "unpack", "host after", "host between"};

  void start_lap() { lap_start = Clock::now(); }

  /// Charges the time since the last lap to `step`.
  void lap(Step step) {
    const Clock::time_point now = Clock::now();
    seconds[step] += std::chrono::duration<double>(now - lap_start).count();
    lap_start = now;
  }

  int64_t run = 0;
  NamedTensors values;
  std::vector<Bytes> stored;  ///< the device's inputs, and then its outputs
  std::vector<Tensor> output_tensors;
  std::vector<Vectors> output_vectors;
  std::map<std::string, Overflow> overflows;
  std::array<double, kStepNames.size()> seconds{};
  Clock::time_point lap_start;
};

}  // namespace systola
