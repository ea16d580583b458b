#include "runtime/zynq/timing_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace systola {

std::string describe_clock(const SystolaClock& clock) {
  if (clock.actual_khz == 0) return "its frequency cannot be read, or the bitstream has no record to compare it with";
  const std::string actual = fmt::format("{:g} MHz", clock.actual_khz / 1e3);
  if (clock.closed_khz == 0) return actual + "; the bitstream does not record the clock at which timing closed";
  if (!systola_is_faster(clock.closed_khz, clock.actual_khz)) return actual + ", at which timing closed";
  const std::string remedy =
      clock.lowest_khz == 0
          ? fmt::format("at most {:g}", clock.closed_khz / 1e3)
          : fmt::format("{}, and then reset the MMCM with pynq.Bitstream.download(overlay, overlay.parser)",
                        SYSTOLA_MMCM_INPUT_MHZ);
  return fmt::format("{}, though timing closed at {:g} MHz. For full speed, raise pynq.Clocks.fclk0_mhz to {}", actual,
                     clock.closed_khz / 1e3, remedy);
}

std::string timing_report(const ZynqReport& report, const std::vector<StepTime>& session_steps) {
  std::string text = fmt::format("{}'s core, {}-bit DMA, {} KiB of contiguous memory, loaded in {:.1f} ms\n",
                                 report.core == CoreKind::Systola ? "Systola" : "Tensil", report.dma_length_bits,
                                 with_commas(report.allocated_bytes / 1024), 1e3 * report.load_seconds);
  if (report.clock.actual_khz != 0) text += fmt::format("Clock: {}\n", describe_clock(report.clock));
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
