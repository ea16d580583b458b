#include <gtest/gtest.h>

#include "arch/architecture_file.h"
#include "rtl/boards/board.h"
#include "support/files.h"
#include "support/json.h"

namespace systola {
namespace {

TEST(Resources, MatchYosys) {
  // Written by scripts/measure-resources.
  const std::string path = "tests/rtl/resources.json";
  const JsonValue cores = JsonValue::parse(read_text_file(path), path);
  ASSERT_FALSE(cores.keys().empty());
  for (const std::string& name : cores.keys()) {
    SCOPED_TRACE(name);
    const JsonValue core = cores[name];
    const RtlOptions options{.axi_width_bits = static_cast<int>(core["axi_width_bits"].integer(32, 1024)),
                             .use_ultra_ram = core["use_ultra_ram"].boolean()};
    const Resources modelled = core_resources(read_architecture(core["architecture"].text()), options);
    const JsonValue measured = core["measured"];
    EXPECT_NEAR(modelled.luts, measured["luts"].real(), 0.2 * measured["luts"].real());
    EXPECT_EQ(modelled.dsps, measured["dsps"].real());
    EXPECT_EQ(modelled.block_rams, measured["block_rams"].real());
    EXPECT_EQ(modelled.ultra_rams, measured["ultra_rams"].real());
  }
}

TEST(Resources, EachInt8PresetLeavesRoomAndIsShallowByYosys) {
  const std::string path = "tests/rtl/resources.json";
  const JsonValue cores = JsonValue::parse(read_text_file(path), path);
  // The ZCU104's preset is the KV260's core, on a larger part.
  ASSERT_EQ(read_architecture("zcu104_int8"), read_architecture("kv260_int8"));
  for (const std::string name : {"pynqz1", "ultra96v2", "kv260"}) {
    SCOPED_TRACE(name);
    const Board& board = find_board(name);
    const JsonValue measured = cores[name + "_int8"]["measured"];
    const double block_design_luts = board.capacity.luts - board.available().luts;
    EXPECT_LE(measured["luts"].real() + block_design_luts, 0.85 * board.capacity.luts);
    // These parts have two flip-flops to each LUT.
    EXPECT_LE(measured["flip_flops"].real() + 2 * block_design_luts, 0.85 * 2 * board.capacity.luts);
    EXPECT_LE(measured["lut_levels"].real(), 8);
    EXPECT_LE(measured["double_clock_lut_levels"].real(), 2);
  }
}

TEST(Resources, EachPresetFitsItsBoard) {
  for (const Board& board : boards()) {
    for (const std::string& preset : preset_names()) {
      if (!preset.starts_with(board.name)) continue;
      const Architecture arch = read_architecture(preset);
      const RtlOptions options = choose_memories(arch, {board.axi_width_bits()}, board);
      EXPECT_NO_THROW(check_fit(arch, options, board)) << preset;
      EXPECT_EQ(options.use_ultra_ram, preset.starts_with("kv260_") || preset.starts_with("zcu104_")) << preset;
    }
  }
}

}  // namespace
}  // namespace systola
