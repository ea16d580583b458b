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
