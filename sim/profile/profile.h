#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "sim/profile/profiled_program.h"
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
  std::string kind;
  int64_t window_vectors = 0;  ///< the sums that the 8-bit core's window engine makes for it
  std::array<int64_t, kArrayStateCount> state_cycles{};
  std::array<int64_t, kDramUnitCount> dram_bytes{};  ///< by Unit

  /// Adds all of another layer's numbers.
  void add(const LayerProfile& other);

  int64_t cycles() const;
  /// `peak` is the run's `peak_products`.
  double utilization(int64_t peak) const;
  /// Those that it takes beyond what the products that serve the model would take at the peak.
  int64_t lost_cycles(int64_t peak) const;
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
  ProfiledProgram program;
  Timeline timeline;
  std::vector<int> layer_of;         ///< for each instruction
  std::vector<LayerProfile> layers;  ///< without metadata, one for the whole program
  std::vector<LayerSpan> spans;      ///< they cover the whole run
  LayerProfile total;
};

/// Layers overlap, but each cycle is charged to one: that of the MatMul which the array is running or will run next.
/// An idle cycle goes instead to a layer without MatMuls, if that is the next to finish. The 8-bit core has
/// a rule of its own, in find_charges.
Profile make_profile(const Artifacts& artifacts, ProfiledProgram program, const Bus& bus, Timeline timeline);

}  // namespace systola
