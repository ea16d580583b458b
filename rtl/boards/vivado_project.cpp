#include "rtl/boards/vivado_project.h"

#include <algorithm>
#include <cmath>

#include "arch/boards.h"
#include "arch/target.h"
#include "runtime/driver/systola_clock.h"
#include "support/error.h"
#include "support/shell_word.h"

namespace systola {
namespace {

constexpr const char* kFanConstraints = "fan.xdc";

std::string fan_constraints(std::string_view pin) {
  return fmt::format(
      "# Low runs the fan.\n"
      "set_property -dict {{PACKAGE_PIN {} IOSTANDARD LVCMOS33 SLEW SLOW DRIVE 4}} [get_ports fan_en_b]\n",
      pin);
}

/// An 8-bit core's DSPs run at twice its clock, and their data sheets limit them at speed grade -1.
double highest_clock_mhz(const Architecture& arch, const Board& board) {
  if (!Target(arch).has(Capability::Digits)) return board.highest_clock_mhz();
  const double highest_dsp_mhz = board.dsp_generation() == 1 ? 464 : 645;
  return std::min(board.highest_clock_mhz(), std::floor(highest_dsp_mhz / 2));
}

/// No name here needs quoting: they are ours, or a Verilog identifier made of letters, digits and underscores.
std::string settings_script(const Architecture& arch, const std::vector<RtlFile>& core, const std::string& top,
                            const RtlOptions& options, const Board& board, std::optional<double> clock_mhz) {
  std::string text = fmt::format("# Written by systola rtl, for {}.\n\n", board.name);
  const auto set = [&](const char* variable, const auto& value) {
    text += fmt::format("set {} {}\n", variable, value);
  };
  set("top", top);
  set("part", board.part);
  set("board_files", board.board_files);
  set("family", board.family == ZynqFamily::Zynq7000 ? "zynq7000" : "ultrascale");
  set("clock_mhz", fmt::format("{:g}", clock_mhz.value_or(highest_clock_mhz(arch, board))));
  set("seeks_highest_clock", clock_mhz ? 0 : 1);
  set("lowest_clock_mhz", fmt::format("{:g}", kLowestClockMhz));
  set("axi_width", options.axi_width_bits);
  set("dram_ports", Target(arch).memory.ports);
  const bool has_mmcm = Target(arch).has(Capability::Digits);
  set("has_double_clock", has_mmcm ? 1 : 0);
  set("mmcm_input_mhz", SYSTOLA_MMCM_INPUT_MHZ);
  set("ddr_range", fmt::format("{:#010x}", board.ddr_bytes));
  set("dma_address", fmt::format("{:#010x}", default_dma_address(board.family)));
  set("clock_record_address", fmt::format("{:#010x}", default_dma_address(board.family) + SYSTOLA_CLOCK_RECORD_OFFSET));
  set("clock_record_mark",
      fmt::format("{:#010x}", SYSTOLA_CLOCK_RECORD_MARK | (has_mmcm ? SYSTOLA_CLOCK_HAS_MMCM : 0)));
  set("has_fan", board.fan_pin.empty() ? 0 : 1);
  set("constraints", board.fan_pin.empty() ? "{}" : kFanConstraints);
  text += "set sources {\n";
  for (const RtlFile& file : core) {
    if (file.name.ends_with(".sv") || file.name.ends_with(".v")) text += fmt::format("  {}\n", file.name);
  }
  return text + "}\n";
}

}  // namespace

std::vector<RtlFile> vivado_project_files(const Architecture& arch, std::string_view arch_name,
                                          const RtlOptions& options, const Board& board,
                                          std::optional<double> clock_mhz) {
  if (clock_mhz) check_clock(find_board_memory(board.name), *clock_mhz);
  if (clock_mhz > highest_clock_mhz(arch, board)) {
    refuse("the clock is {:g} MHz, but this core's DSPs run at twice that, so on {} it can be {:g} at most", *clock_mhz,
           board.name, highest_clock_mhz(arch, board));
  }
  std::vector<RtlFile> files = rtl_files(arch, arch_name, options);
  check_fit(arch, options, board);
  files.push_back(
      {"settings.tcl", settings_script(arch, files, top_module_name(arch_name), options, board, clock_mhz)});
  if (!board.fan_pin.empty()) files.push_back({kFanConstraints, fan_constraints(board.fan_pin)});
  files.insert(files.end(), {
#include "vivado_scripts.inc"
                            });
  return files;
}

std::string vivado_command(const std::filesystem::path& folder) {
  return "vivado -mode batch -source " + shell_word((folder / "build.tcl").lexically_normal().string());
}

}  // namespace systola
