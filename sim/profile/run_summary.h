#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "arch/instruction.h"
#include "arch/isa/timing.h"

namespace systola {

/// A host step or a program.
struct StepSummary {
  bool is_on_host = false;
  std::string work;  ///< a host step's operators, or the number of a program's instructions
  int64_t cycles = 0;
  double estimated_seconds = 0;  ///< of a host step
};

/// The headline figures of one run of a model, over all of its programs.
struct RunSummary {
  std::string model;
  int array_size = 0;
  int64_t peak_products = 0;  ///< that the core can make in a cycle
  Bus bus;
  int64_t cycles = 0;
  int64_t macs = 0;
  /// Without metadata, `macs` counts all that the program multiplies, padding included.
  bool macs_are_padded = false;
  bool is_estimate = false;
  int64_t made_products = 0;
  int64_t host_macs = 0;
  Traffic traffic;
  std::vector<StepSummary> steps;
};

/// `program_cycles` has an entry for each program that ran.
RunSummary summarize_run(const Artifacts& artifacts, const Bus& bus, const std::vector<int64_t>& program_cycles,
                         const Traffic& traffic);

/// One line, with the frames a second at `clock_mhz`.
std::string print_run_summary(const RunSummary& summary, double clock_mhz);

/// Headings, a row for each step, and the total. Only the first two columns hold text. It is empty for a model whose
/// one program makes all the products.
std::vector<std::vector<std::string>> step_table(const RunSummary& summary, double clock_mhz);

/// A JSON object. `more_members` is text to add after its last member, starting with a comma.
std::string run_summary_json(const RunSummary& summary, const std::string& more_members = "");

}  // namespace systola
