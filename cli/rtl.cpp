#include <limits>

#include "arch/architecture_file.h"
#include "cli/support/board_options.h"
#include "cli/support/command.h"
#include "cli/support/shared_options.h"
#include "rtl/boards/vivado_project.h"
#include "rtl/generator.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

class Rtl : public Command {
 public:
  void declare(Options& options) override {
    constexpr int kLargest = std::numeric_limits<int>::max();
    declare_architecture(options, architecture_);
    declare_target_folder(options, target_);
    declare_axi_width(options, axi_width_bits_);
    options.flag("-s,--summary", summary_, "Print the core's sizes and ports");
    options.integer("--sample-block-size", "WORDS", rtl_.sample_block_size, 0, kLargest,
                    "Above 0, add the sample stream, with tlast on every so many words");
    options.integer("--decoder-timeout", "CYCLES", rtl_.decoder_timeout, 0, kLargest,
                    "The stall that raises the decoder's timeout flag; by default 100");
    options.flag("--validate-instructions", rtl_.validate_instructions,
                 "Stop the core at an illegal instruction; true by default");
    options.flag("--enable-status", rtl_.enable_status, "Add the status stream, which echoes decoded instructions");
    options.flag("--use-xilinx-ultra-ram", rtl_.use_ultra_ram, "Put local memory in UltraRAM");
    board_.declare_board(options, "Add the scripts with which Vivado builds a bitstream for this board");
    options.add("--clock", "MHZ|max",
                "The clock to try first, or max for the highest that closes timing; by default 50 on Zynq-7000 and 100 "
                "on UltraScale+, or twice those for an 8-bit core",
                [this](const std::string& value) { set_clock(value); });
  }

  int run() override {
    const Architecture arch = read_architecture(architecture_);
    const std::string name = architecture_name(architecture_);
    if (board_.board != nullptr) return write_project(arch, name, *board_.board);
    if (board_.clock_mhz || seeks_highest_clock_)
      refuse("--clock sets the clock of a board's block design, so it needs --board");
    rtl_.axi_width_bits = axi_width_bits_.value_or(rtl_.axi_width_bits);
    const std::vector<std::filesystem::path> files = write_rtl(arch, name, rtl_, target_);
    if (summary_) say("{}", rtl_summary(arch, rtl_));
    say("Wrote {} files to {}; the top module is {}.\n", files.size(), escaped(target_.string()),
        top_module_name(name));
    return 0;
  }

 private:
  void set_clock(const std::string& value) {
    seeks_highest_clock_ = to_lower(trim(value)) == "max";
    if (seeks_highest_clock_) return;
    board_.clock_mhz = parse_real(value);
    if (!board_.clock_mhz || !(*board_.clock_mhz >= 1 && *board_.clock_mhz <= 1000)) {
      refuse("\"{}\" is neither a number from 1 to 1000 nor max", printable(value));
    }
  }

  int write_project(const Architecture& arch, const std::string& name, const Board& board) {
    rtl_.axi_width_bits = axi_width_bits_.value_or(board.axi_width_bits());
    rtl_ = choose_memories(arch, rtl_, board);
    const std::optional<double> clock = seeks_highest_clock_ ? std::nullopt : std::optional(board_.clock(arch));
    FileSet files;
    for (const RtlFile& file : vivado_project_files(arch, name, rtl_, board, clock)) {
      files.add(target_ / file.name, file.text);
    }
    files.commit();
    if (summary_) say("{}", rtl_summary(arch, rtl_));
    const std::string bus = rtl_.axi_width_bits == board.axi_width_bits()
                                ? fmt::format("--board {} and the --clock at which timing closes", board.name)
                                : fmt::format("-d {}", rtl_.axi_width_bits);
    say("{}\nCompile models for it with {}. To build {}.bit and its .hwh at {}:\n  {}\n",
        print_fit(core_resources(arch, rtl_), board), bus, top_module_name(name),
        clock ? fmt::format("{:g} MHz, or lower if timing is missed", *clock) : "the highest clock that closes timing",
        escaped(vivado_command(target_)));
    return 0;
  }

  std::filesystem::path architecture_;
  std::filesystem::path target_;
  std::optional<int> axi_width_bits_;
  RtlOptions rtl_;
  BoardOptions board_;
  bool seeks_highest_clock_ = false;
  bool summary_ = false;
};

const Registration<Rtl> kRegistration("rtl", "Write the accelerator's Verilog for an architecture");

}  // namespace
}  // namespace systola
