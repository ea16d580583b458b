#include "arch/architecture_file.h"

#include "support/files.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Architecture parse_edited(const std::string& preset, const std::string& from, const std::string& to) {
  return parse_architecture(replaced(read_text_file("arch/" + preset + ".tarch"), from, to), "a.tarch");
}

TEST(ArchitectureFile, PresetsAreTheFilesAndPrintAsThem) {
  ASSERT_EQ(preset_names().size(), 14);
  for (const std::string& name : preset_names()) {
    const std::string path = "arch/" + name + ".tarch";
    EXPECT_EQ(read_architecture(name), read_architecture(path));
    EXPECT_EQ(print_architecture(read_architecture(name)), read_text_file(path));
  }
  EXPECT_EQ(read_architecture("pynqz1"), Architecture{});
  EXPECT_EQ(read_architecture("ultra96v2").local_depth, 20480);
}

TEST(ArchitectureFile, KeepsTheKeysOfTheTwoCoresApart) {
  EXPECT_REFUSAL(parse_edited("pynqz1", "FP16BP8", "INT8"), "does not go with a data_type of INT8",
                 "pynqz1_int8.tarch");
  EXPECT_REFUSAL(parse_edited("pynqz1_int8", "INT8", "FP16BP8"), "dram_ports", "needs a data_type of INT8");
  EXPECT_REFUSAL(parse_edited("pynqz1_int8", "dram_ports", "dram_port"), "did you mean \"dram_ports\"");
  EXPECT_REFUSAL(parse_edited("pynqz1_int8", "24", "20"), "array_size is 20", "multiple of 8");
  EXPECT_EQ(parse_edited("pynqz1_int8", "INT8", " int8"), read_architecture("pynqz1_int8"));
}

TEST(ArchitectureFile, AMissingFileIsNeverTakenForAPreset) {
  EXPECT_REFUSAL(read_architecture("pynqz1.tarch"), "cannot read pynqz1.tarch");
  EXPECT_REFUSAL(read_architecture("pynq"), "the presets are artya7100t");
}

TEST(ArchitectureFile, ReadsAsPeopleSaveIt) {
  const std::vector<std::pair<std::string, std::string>> edits = {
      {"{", "\ufeff{"},
      {"\n", "\r\n"},
      {"\n", " // a \"comment\", {\r"},
      {"\n", " # note\n"},
      {": ", ": /* was\n 4 */ "},
      {": ", ":\u00a0"},
      {"8\n}", "8, // last\n}"},
      {"8192", "\" 8192\""},
      {"8192", "8192.0"},
      {"8192", "8.192e3"},
      {"8192", "\"0x2000\""},
      {"FP16BP8", "fp16bp8"},
      {"{", R"({"_comment": "see http://example.org/#a,}",)"},
      {",\n  \"number_of_threads\": 1,\n  \"thread_queue_depth\": 8", ""},
  };
  for (const auto& [from, to] : edits) EXPECT_EQ(parse_edited("pynqz1", from, to), Architecture{}) << to;

  std::string utf16 = "\xff\xfe";
  for (const char letter : print_architecture({})) utf16 += {letter, '\0'};
  EXPECT_EQ(parse_architecture(utf16, "a.tarch"), Architecture{});
}

TEST(ArchitectureFile, RefusalsNameTheKeyAndTheRemedy) {
  EXPECT_REFUSAL(parse_edited("pynqz1", "local_depth", "localDepth"), "did you mean \"local_depth\"?");
  EXPECT_REFUSAL(parse_edited("pynqz1", "local_depth", "colour"), "the keys are data_type, array_size");
  EXPECT_REFUSAL(parse_edited("pynqz1", "\"local_depth\": 8192,", ""), "a.tarch lacks the key \"local_depth\"");
  EXPECT_REFUSAL(parse_edited("pynqz1", "stride1_depth", "stride0_depth"), "\"stride0_depth\" twice");
  EXPECT_REFUSAL(parse_edited("pynqz1", "FP16BP8", "FP16"), "must be one of FP8BP4, FP16BP8");
  EXPECT_REFUSAL(parse_edited("pynqz1", "8192,", "8192"), "line 7");
  EXPECT_REFUSAL(parse_edited("pynqz1", "}", ""), "cut short");
  for (const char* depth : {"0", "-8192", "8192.5", "true", "null", "[1]", "\"8k\"", "4294975488", "1e30"}) {
    EXPECT_REFUSAL(parse_edited("pynqz1", "8192", depth), "must be a whole number from 2 to 1048576") << depth;
  }
  EXPECT_REFUSAL(parse_architecture(" \n", "a.tarch"), "a.tarch is empty");
  EXPECT_REFUSAL(parse_architecture("[]", "a.tarch"), "must be an object");
  EXPECT_REFUSAL(parse_architecture(std::string(1000000, '['), "a.tarch"), "nests deeper than 32");
}

TEST(ArchitectureFile, ExtendedOnesHaveLimitsOfTheirOwn) {
  EXPECT_NO_THROW(validate_architecture({.local_depth = 16, .accumulator_depth = 8}));
  EXPECT_REFUSAL(validate_architecture({.array_size = 65}), "array_size is 65");
  EXPECT_EQ(parse_edited("pynqz1_ext", "FP16BP8", "FP18BP10").accumulator_bits, 48);
  EXPECT_REFUSAL(parse_edited("pynqz1_ext", "FP16BP8", "FP32BP16"), "up to 18 bits");
  EXPECT_REFUSAL(parse_edited("pynqz1_ext", ": 48", ": 31"), "from 32 to 48");
  EXPECT_REFUSAL(parse_edited("pynqz1_ext", ": 48", ": 49"), "accumulator_bits is 49");
  EXPECT_REFUSAL(parse_edited("pynqz1_ext", "16384", "1023"), "at least 1024");
}

}  // namespace
}  // namespace systola
