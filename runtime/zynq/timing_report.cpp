#include "runtime/zynq/timing_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace systola {

std::string timing_report(const ZynqReport& report, const std::vector<StepTime>& session_steps) {
  std::string text = fmt::format("{}'s core, {}-bit DMA, {} KiB of contiguous memory, loaded in {:.1f} ms\n",
                                 report.core == CoreKind::Systola ? "Systola" : "Tensil", report.dma_length_bits,
                                 with_commas(report.allocated_bytes / 1024), 1e3 * report.load_seconds);
  text += fmt::format("Milliseconds a run, over {}:\n", counted(report.runs, "run"));
  const auto add = [&](std::string_view name, double seconds) {
    text +=
        fmt::format("  {:<12}{:10.3f}\n", name, 1e3 * seconds / static_cast<double>(std::max<int64_t>(report.runs, 1)));
  };
  for (const StepTime& step : session_steps) {
    if (step.name != "device") {
      add(step.name, step.seconds);
      continue;
    }
    add("copy in", report.copy_in_seconds);
    add("core", report.core_seconds);
    add("copy out", report.copy_out_seconds);
  }
  return text;
}

}  // namespace systola
