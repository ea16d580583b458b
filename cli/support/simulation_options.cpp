#include "cli/support/simulation_options.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "cli/support/command.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

/// On a terminal, one line that rewrites itself; in a log, a line now and then. A short run shows nothing.
class ProgressLine {
 public:
  void operator()(int64_t cycles, double share) {
    const Clock::time_point now = Clock::now();
    if (share >= 1 && is_showing_) fmt::print(stderr, "\r\x1b[K");
    is_showing_ = is_showing_ && share < 1;
    if (cycles == 0) last_shown_ = now;
    if (share >= 1 || now - last_shown_ < std::chrono::seconds(is_terminal_ ? 1 : 10)) return;
    fmt::print(stderr, "Simulating: {:.0f}%, {} cycles{}", 100 * share, with_commas(cycles),
               is_terminal_ ? '\r' : '\n');
    is_showing_ = is_terminal_;
    last_shown_ = now;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_showing_ = false;
  Clock::time_point last_shown_;
};

}  // namespace

void SimulationOptions::declare(Options& options) {
  bus.declare(options);
  options.path("--report", "FILE", report, "Write the cycles, MACs, utilization and traffic as JSON");
}

Bus SimulationOptions::bus_for(const Artifacts& artifacts) const {
  const Bus usual = artifacts.metadata ? artifacts.metadata->bus : Bus();
  const Bus chosen = bus.over(usual, artifacts.arch);
  bus.warn_if_dropped(usual.board, chosen);
  return chosen;
}

void SimulationOptions::print(const RunSummary& summary) const {
  const double clock_mhz = bus.quoted_clock_mhz(summary.bus);
  const std::vector<std::vector<std::string>> steps = step_table(summary, clock_mhz);
  if (!steps.empty()) say("{}\n", print_table(steps, 2));
  say("{}{}\n", print_run_summary(summary, clock_mhz), steps.empty() ? "" : ", without the host's time");
}

RtlDeviceOptions announced_device_options(const Bus& bus) {
  return {.testbench = {.bus = bus, .announce = [](const std::string& text) { fmt::print(stderr, "{}\n", text); }},
          .progress = ProgressLine()};
}

}  // namespace systola
