#include "rtl/boards/board.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "arch/target.h"
#include "support/error.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr ZynqFamily k7000 = ZynqFamily::Zynq7000;
constexpr ZynqFamily kUltra = ZynqFamily::UltraScale;

constexpr std::array<Board, 5> kBoards = {{
    {"pynqz1", "pynqz1", "xc7z020clg400-1", "pynq-z1:part0", k7000, {53'200, 220, 140, 0}, 512 * kMiB},
    {"pynqz2", "pynqz1", "xc7z020clg400-1", "pynq-z2:part0", k7000, {53'200, 220, 140, 0}, 512 * kMiB},
    {"ultra96v2", "ultra96v2", "xczu3eg-sbva484-1-i", "ultra96v2:part0", kUltra, {70'560, 360, 216, 0}, 2048 * kMiB},
    {"kv260",
     "kv260_ext",
     "xck26-sfvc784-2LV-c",
     "kv260_som:part0",
     kUltra,
     {117'120, 1248, 144, 64},
     2048 * kMiB,
     "A12"},
    {"zcu104", "zcu104", "xczu7ev-ffvc1156-2-e", "zcu104:part0", kUltra, {230'400, 1728, 312, 96}, 2048 * kMiB},
}};

/// Vivado's report on a public Zynq-7000 design of this shape gives 3,800 LUTs and 4.5 block RAMs beside the core.
/// UltraScale+ needs three SmartConnects fewer, and a DMA buffer twice as wide.
Resources block_design_resources(ZynqFamily family) {
  return family == ZynqFamily::Zynq7000 ? Resources{3800, 0, 4.5, 0} : Resources{2000, 0, 9, 0};
}

struct Row {
  const char* name;
  double Resources::*amount;
  const char* remedy;
};

constexpr std::array<Row, 4> kRows = {{
    {"LUTs (estimate)", &Resources::luts, "array_size"},
    {"DSPs", &Resources::dsps, "array_size"},
    {"block RAMs", &Resources::block_rams, "local_depth or accumulator_depth"},
    {"UltraRAMs", &Resources::ultra_rams, "local_depth"},
}};

std::string print_amount(double amount) {
  return amount == std::floor(amount) ? with_commas(static_cast<int64_t>(amount)) : fmt::format("{:.1f}", amount);
}

void check_int8_keys(const Architecture& arch, const Board& board) {
  if (arch.dsp_generation != board.dsp_generation()) {
    refuse(
        "{} has DSP48E{} cells, and this core is built of DSP48E{}. Set dsp_generation to {} in a copy of the .tarch",
        board.name, board.dsp_generation(), arch.dsp_generation, board.dsp_generation());
  }
  if (arch.dram_ports > board.most_dram_ports()) {
    refuse("{} has {} ports to spare for the core, and dram_ports is {}. Lower it", board.name, board.most_dram_ports(),
           arch.dram_ports);
  }
}

}  // namespace

Resources Board::available() const {
  const Resources taken = block_design_resources(family);
  Resources left = capacity;
  for (const Row& row : kRows) left.*row.amount -= taken.*row.amount;
  return left;
}

std::span<const Board> boards() { return kBoards; }

std::vector<std::string> board_names() {
  std::vector<std::string> names;
  names.reserve(kBoards.size());
  for (const Board& board : kBoards) names.emplace_back(board.name);
  return names;
}

const Board& find_board(std::string_view name) {
  const std::string_view spelling = find_board_memory(name).name;
  const auto* board = std::ranges::find(kBoards, spelling, &Board::name);
  SYSTOLA_CHECK(board != kBoards.end(), "the board {} has a memory and no part", spelling);
  return *board;
}

RtlOptions choose_memories(const Architecture& arch, RtlOptions options, const Board& board) {
  if (board.capacity.ultra_rams > 0 && core_resources(arch, options).block_rams > board.available().block_rams) {
    options.use_ultra_ram = true;
  }
  return options;
}

void check_connections(const RtlOptions& options, const Board& board) {
  if (options.axi_width_bits > board.axi_width_bits()) {
    refuse("the ports of {} are {} bits wide, not {}. Leave -d out", board.name, board.axi_width_bits(),
           options.axi_width_bits);
  }
  if (options.enable_status || options.sample_block_size > 0) {
    refuse(
        "the block design has nothing to take the status or sample stream. Leave out --enable-status and "
        "--sample-block-size, or leave out --board and connect the core yourself");
  }
  if (options.use_ultra_ram && board.capacity.ultra_rams == 0) {
    refuse("{} has no UltraRAM. Leave out --use-xilinx-ultra-ram", board.name);
  }
}

void check_fit(const Architecture& arch, const RtlOptions& options, const Board& board) {
  check_connections(options, board);
  if (Target(arch).has(Capability::Digits)) check_int8_keys(arch, board);
  const Resources needed = core_resources(arch, options);
  const Resources available = board.available();
  std::vector<std::string> faults;
  for (const Row& row : kRows) {
    if (needed.*row.amount <= available.*row.amount) continue;
    faults.push_back(fmt::format("it needs {} {} where {} are free, so lower {}", print_amount(needed.*row.amount),
                                 row.name, print_amount(available.*row.amount), row.remedy));
  }
  if (faults.empty()) return;
  refuse("the core does not fit {} ({}): {}. `systola explore --board {}` finds one that does", board.name, board.part,
         join(faults, "; "), board.name);
}

std::string print_fit(const Resources& needed, const Board& board) {
  const Resources available = board.available();
  std::vector<std::vector<std::string>> rows = {{std::string(board.name), "core", "free", "part"}};
  for (const Row& row : kRows) {
    if (board.capacity.*row.amount == 0) continue;
    rows.push_back({row.name, print_amount(needed.*row.amount), print_amount(available.*row.amount),
                    print_amount(board.capacity.*row.amount)});
  }
  return print_table(rows);
}

}  // namespace systola
