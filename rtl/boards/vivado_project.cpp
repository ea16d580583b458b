#include "rtl/boards/vivado_project.h"

#include <algorithm>

#include "arch/boards.h"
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

/// No name here needs quoting: they are ours, or a Verilog identifier made of letters, digits and underscores.
std::string settings_script(const std::vector<RtlFile>& core, const std::string& top, const RtlOptions& options,
                            const Board& board, std::optional<double> clock_mhz) {
  std::string text = fmt::format("# Written by systola rtl, for {}.\n\n", board.name);
  const auto set = [&](const char* variable, const auto& value) {
    text += fmt::format("set {} {}\n", variable, value);
  };
  set("top", top);
  set("part", board.part);
  set("board_files", board.board_files);
  set("family", board.family == ZynqFamily::Zynq7000 ? "zynq7000" : "ultrascale");
  set("clock_mhz", fmt::format("{:g}", clock_mhz.value_or(board.highest_clock_mhz())));
  set("seeks_highest_clock", clock_mhz ? 0 : 1);
  set("lowest_clock_mhz", fmt::format("{:g}", kLowestClockMhz));
  set("axi_width", options.axi_width_bits);
  set("ddr_range", fmt::format("{:#010x}", board.ddr_bytes));
  set("dma_address", fmt::format("{:#010x}", default_dma_address(board.family)));
  set("clock_record_address", fmt::format("{:#010x}", default_dma_address(board.family) + SYSTOLA_CLOCK_RECORD_OFFSET));
  set("clock_record_mark", fmt::format("{:#010x}", SYSTOLA_CLOCK_RECORD_MARK));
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
  std::vector<RtlFile> files = rtl_files(arch, arch_name, options);
  check_fit(arch, options, board);
  files.push_back({"settings.tcl", settings_script(files, top_module_name(arch_name), options, board, clock_mhz)});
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
