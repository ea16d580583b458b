#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "sim/profile/run_summary.h"
#include "sim/profile/timeline.h"

namespace systola {

/// The four DRAM units, each of which has one direction of a port to itself.
constexpr int kDramUnitCount = 4;

struct LayerProfile {
  std::string name;
  std::string operators;
  int64_t macs = 0;
  int64_t made_products = 0;
  std::array<int64_t, kArrayStateCount> state_cycles{};
  std::array<int64_t, kDramUnitCount> dram_bytes{};  ///< by Unit

  int64_t cycles() const;
  double utilization(int array_size) const;
  int64_t cycles_in(ArrayState state) const { return state_cycles.at(static_cast<size_t>(state)); }
  int64_t bytes_of(Unit unit) const { return dram_bytes.at(static_cast<size_t>(unit)); }
  int64_t read_bytes() const { return bytes_of(Unit::Dram0Read) + bytes_of(Unit::Dram1Read); }
  int64_t written_bytes() const { return bytes_of(Unit::Dram0Write) + bytes_of(Unit::Dram1Write); }
};

/// The cycles from the end of the span before this one are charged to `layer`.
struct LayerSpan {
  int layer = 0;
  int64_t end = 0;
};

/// A run, layer by layer.
struct Profile {
  RunSummary summary;
  Program program;
  Timeline timeline;
  std::vector<int> layer_of;         ///< for each instruction
  std::vector<LayerProfile> layers;  ///< without metadata, one for the whole program
  std::vector<LayerSpan> spans;      ///< they cover the whole run
  LayerProfile total;
};

/// Layers overlap, but each cycle is charged to one: that of the MatMul which the array is running or will run next.
/// An idle cycle goes instead to a layer without MatMuls, if that is the next to finish.
Profile make_profile(const Artifacts& artifacts, Program program, const Bus& bus, Timeline timeline);

}  // namespace systola
