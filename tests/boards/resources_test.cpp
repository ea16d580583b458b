#include <gtest/gtest.h>

#include "arch/architecture_file.h"
#include "rtl/boards/board.h"

namespace systola {
namespace {

struct Synthesized {
  Architecture arch;
  int axi_width_bits;
  Resources found;  ///< by scripts/synthesize, with logic and memory LUTs together
};

TEST(Resources, MatchYosys) {
  const std::vector<Synthesized> cores = {
      {read_architecture("cmoda7"), 64, {9'399, 20, 16}},
      {read_architecture("pynqz1"), 64, {13'385, 72, 40}},
      {read_architecture("pynqz1_ext"), 64, {17'994, 96, 86}},
      {{.array_size = 14, .local_depth = 20480, .accumulator_depth = 1024}, 64, {21'042, 210, 132}},
  };
  for (const auto& [arch, axi_width_bits, found] : cores) {
    SCOPED_TRACE(print_architecture(arch));
    const Resources modelled = core_resources(arch, {axi_width_bits});
    EXPECT_NEAR(modelled.luts, found.luts, 0.2 * found.luts);
    EXPECT_EQ(modelled.dsps, found.dsps);
    EXPECT_EQ(modelled.block_rams, found.block_rams);
  }
}

TEST(Resources, EachPresetFitsItsBoard) {
  for (const Board& board : boards()) {
    for (const std::string& preset : preset_names()) {
      if (!preset.starts_with(board.name)) continue;
      const Architecture arch = read_architecture(preset);
      const RtlOptions options = choose_memories(arch, {board.axi_width_bits()}, board);
      EXPECT_NO_THROW(check_fit(arch, options, board)) << preset;
      EXPECT_EQ(options.use_ultra_ram, preset == "kv260_ext" || preset.starts_with("zcu104_")) << preset;
    }
  }
}

}  // namespace
}  // namespace systola
