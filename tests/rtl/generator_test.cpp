#include "rtl/generator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace systola {
namespace {

std::string file_text(const std::string& name, const RtlOptions& options = {}, const Architecture& arch = {}) {
  const std::vector<RtlFile> files = rtl_files(arch, "a", options);
  const auto found = std::ranges::find(files, name, &RtlFile::name);
  return found == files.end() ? "" : found->text;
}

bool has(const std::string& text, const std::string& words) { return text.find(words) != std::string::npos; }

TEST(Generator, MakesAnyNameAnIdentifier) {
  EXPECT_EQ(top_module_name("pynqz1_ext"), "top_pynqz1_ext");
  EXPECT_EQ(top_module_name("8x8 café"), "top_8x8_caf_");
  EXPECT_EQ(top_module_name("../a\n`b();"), "top____a__b___");
}

TEST(Generator, WritesPackagesFirstAndTheTopLast) {
  const ScratchFolder folder;
  const auto paths = write_rtl({}, "my board", {}, folder / "new");
  ASSERT_GT(paths.size(), 5U);
  EXPECT_EQ(paths[0].filename(), "systola_config_pkg.sv");
  EXPECT_TRUE(std::ranges::is_partitioned(paths, [](const auto& path) { return has(path.filename(), "_pkg"); }));
  for (const auto& path : paths) EXPECT_EQ(path.parent_path(), folder / "new");
  EXPECT_TRUE(has(read_text_file(paths[paths.size() - 2]), "module top_my_board ("));
  EXPECT_EQ(paths.back(), folder / "new" / "architecture_params.h");
}

TEST(Generator, NamesPackagesSoThatTheyCompileInAlphabeticalOrder) {
  for (const Architecture& arch :
       {Architecture{}, Architecture{.data_type = DataType::Int8, .accumulator_depth = 64}}) {
    std::vector<RtlFile> packages = rtl_files(arch, "a", {});
    std::erase_if(packages, [](const RtlFile& file) { return !has(file.name, "_pkg"); });
    EXPECT_TRUE(std::ranges::is_sorted(packages, {}, &RtlFile::name));
  }
}

TEST(Generator, GivesThe8BitCoreTwoClocksAndAsManyPortsAsItAsksFor) {
  const std::string top =
      file_text("top_a.v", {}, {.data_type = DataType::Int8, .accumulator_depth = 64, .dram_ports = 3});
  EXPECT_TRUE(has(top, "input  wire clock_2x"));
  EXPECT_TRUE(has(top, "m_axi_dram2_araddr"));
  EXPECT_FALSE(has(top, "m_axi_dram3"));
  EXPECT_FALSE(has(file_text("top_a.v"), "clock_2x"));
}

TEST(Generator, DescribesTheArchitectureToTensilsDriver) {
  const std::string text = file_text("architecture_params.h", {}, {.array_size = 12, .local_depth = 20480});
  EXPECT_TRUE(has(text, "#define TENSIL_ARCHITECTURE_DATA_TYPE TENSIL_DATA_TYPE_FP16BP8\n"));
  EXPECT_TRUE(has(text, "#define TENSIL_ARCHITECTURE_ARRAY_SIZE 12\n"));
  EXPECT_TRUE(has(text, "#define TENSIL_ARCHITECTURE_LOCAL_DEPTH 20480\n"));
}

TEST(Generator, AddsTheOptionalPortsOnlyWhenAsked) {
  const std::string plain = file_text("top_a.v");
  EXPECT_FALSE(has(plain, "status_tready"));
  EXPECT_FALSE(has(plain, "sample_tready"));
  const std::string full = file_text("top_a.v", {.axi_width_bits = 256, .sample_block_size = 4, .enable_status = true});
  EXPECT_TRUE(has(full, "output wire [63:0] status_tdata"));
  EXPECT_TRUE(has(full, "output wire sample_tlast"));
  EXPECT_TRUE(has(full, "output wire [31:0] m_axi_dram1_wstrb"));
}

TEST(Generator, TellsVivadoWhatEachDramPortDoes) {
  // At 256 bits, 128 beats fill the 4 KiB that no burst may cross.
  for (const auto& [width_bits, beats] : {std::pair(32, "256"), {128, "256"}, {256, "128"}, {1024, "32"}}) {
    const std::string top = file_text("top_a.v", {.axi_width_bits = width_bits});
    const std::string attribute =
        std::string(
            "(* X_INTERFACE_PARAMETER = \"NUM_READ_OUTSTANDING 64, NUM_WRITE_OUTSTANDING 64, MAX_BURST_LENGTH ") +
        beats + ", SUPPORTS_NARROW_BURST 0\" *)\n";
    EXPECT_TRUE(has(top, attribute + "  output wire [31:0] m_axi_dram0_awaddr")) << top;
    EXPECT_TRUE(has(top, attribute + "  output wire [31:0] m_axi_dram1_awaddr")) << top;
  }
}

TEST(Generator, NamesEveryPortThatItConnects) {
  for (const RtlFile& file : rtl_files({}, "a", {})) EXPECT_FALSE(has(file.text, " .*")) << file.name;
}

TEST(Generator, RefusesWhatTheHardwareCannotDo) {
  EXPECT_REFUSAL(rtl_files({.data_type = DataType::Float32}, "a", {}), "FLOAT32", "fixed-point");
  EXPECT_REFUSAL(rtl_files({.number_of_threads = 2}, "a", {}), "number_of_threads", "set it to 1");
  EXPECT_REFUSAL(rtl_files({}, "a", {.axi_width_bits = 48}), "48");
  EXPECT_REFUSAL(rtl_files({}, "a", {.sample_block_size = -1}), "sample block size");
  EXPECT_REFUSAL(rtl_summary({}, {.decoder_timeout = -1}), "timeout");
}

TEST(Generator, SummarisesTheCore) {
  const std::string summary = rtl_summary({.accumulator_bits = 48}, {});
  EXPECT_TRUE(has(summary, "2,048 vectors of 384 bits in 4 banks")) << summary;
  EXPECT_TRUE(has(summary, "8 bytes, with operands of 2, 3 and 2")) << summary;
}

}  // namespace
}  // namespace systola
