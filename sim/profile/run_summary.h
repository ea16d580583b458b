#pragma once

#include <cstdint>
#include <string>

#include "arch/artifacts.h"
#include "arch/instruction.h"

namespace systola {

/// The headline figures of one run.
struct RunSummary {
  std::string model;
  int array_size = 0;
  Bus bus;
  int64_t cycles = 0;
  int64_t macs = 0;
  /// Without metadata, `macs` counts all that the MatMuls multiply, padding included.
  bool macs_are_padded = false;
  bool is_estimate = false;
};

RunSummary summarize_run(const Artifacts& artifacts, const Bus& bus, int64_t cycles);

/// The share of the array's multipliers that did useful work: macs / (N² · cycles).
double utilization(int64_t macs, int64_t cycles, int array_size);

/// One line, with the frames a second at `clock_mhz`.
std::string print_run_summary(const RunSummary& summary, double clock_mhz);

/// A JSON object. `more_members` is text to add after its last member, starting with a comma.
std::string run_summary_json(const RunSummary& summary, const std::string& more_members = "");

}  // namespace systola
