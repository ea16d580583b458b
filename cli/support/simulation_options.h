#pragma once

// What the commands that run the RTL share.

#include "arch/artifacts.h"
#include "cli/support/shared_options.h"
#include "sim/profile/run_summary.h"
#include "sim/rtl_device.h"

namespace systola {

struct SimulationOptions {
  /// The bus and --report.
  void declare(Options& options);

  /// The bus that the artifacts were scheduled for, with what the user gave in its place.
  Bus bus_for(const Artifacts& artifacts) const;

  /// Prints the steps, if they are worth listing, and the summary.
  void print(const RunSummary& summary) const;

  BusOptions bus;
  std::filesystem::path report;
};

/// For a device that tells standard error of its build and of its progress in a long run.
RtlDeviceOptions announced_device_options(const Bus& bus);

}  // namespace systola
