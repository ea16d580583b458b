#include <gtest/gtest.h>

#include "arch/architecture_file.h"
#include "rtl/boards/board.h"

namespace systola {
namespace {

struct Synthesized {
  Architecture arch;
  RtlOptions options;
  Resources found;  ///< by scripts/synthesize, with logic and memory LUTs together
};

TEST(Resources, MatchYosys) {
  const RtlOptions narrow{.axi_width_bits = 64};
  const RtlOptions wide{.axi_width_bits = 128};
  const RtlOptions ultra{.axi_width_bits = 128, .use_ultra_ram = true};
  const std::vector<Synthesized> cores = {
      {read_architecture("cmoda7"), narrow, {9'399, 20, 16}},
      {read_architecture("pynqz1"), narrow, {13'367, 72, 40}},
      {read_architecture("ultra96v2"), wide, {22'110, 272, 175}},
      {read_architecture("zcu104"), wide, {52'063, 1'056, 286}},
      {read_architecture("zcu104_uram"), ultra, {53'085, 1'056, 285, 90}},
      {read_architecture("pynqz1_ext"), narrow, {18'011, 96, 86}},
      {read_architecture("ultra96v2_ext"), wide, {29'674, 320, 168}},
      {read_architecture("kv260_ext"), ultra, {52'923, 1'152, 102, 64}},
      {{.array_size = 14, .local_depth = 20480, .accumulator_depth = 1024}, narrow, {21'042, 210, 132}},
  };
  for (const auto& [arch, options, found] : cores) {
    SCOPED_TRACE(print_architecture(arch));
    const Resources modelled = core_resources(arch, options);
    EXPECT_NEAR(modelled.luts, found.luts, 0.2 * found.luts);
    EXPECT_EQ(modelled.dsps, found.dsps);
    EXPECT_EQ(modelled.block_rams, found.block_rams);
    EXPECT_EQ(modelled.ultra_rams, found.ultra_rams);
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
