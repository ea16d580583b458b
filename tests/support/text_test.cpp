#include "support/text.h"

#include <gtest/gtest.h>

#include "support/escape.h"
#include "support/text_table.h"

namespace systola {
namespace {

using std::string_view_literals::operator""sv;

TEST(Text, ParsesOnlyWholeNumbers) {
  EXPECT_EQ(parse_real(" +1.0E-4\u00a0"), 1e-4);
  EXPECT_EQ(parse_real("\u2212.5"), -0.5);
  for (const char* text : {"", "-", "--1", "+-1", "1 2", "1x", "1e"}) EXPECT_FALSE(parse_real(text)) << text;
  for (const char* text : {"nan", "inf", "1.5", "0x", "0x-1"}) EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Text, NormalizesEncodings) {
  for (const std::string_view saved : {
           "a\né"sv,
           "\ufeff\ufeffa\r\né\x1a"sv,
           "a\r\xe9"sv,
           "\ufeffa\n\xe9\0\0"sv,
           "\xff\xfe\x61\0\r\0\n\0\xe9\0"sv,
           "\xfe\xff\0a\0\n\0\xe9\n"sv,
           "a\0\n\0\xe9\0"sv,
           "\0a\0\n\0\xe9"sv,
           "\xff\xfe\0\0a\0\0\0\n\0\0\0\xe9\0\0\0"sv,
       }) {
    EXPECT_EQ(normalize_text(saved), "a\né") << escaped(saved);
  }
  EXPECT_EQ(normalize_text("\xfe\xff\x20\xac\xd8\x3d\xde\x00"sv), "\u20ac\U0001f600");
  EXPECT_EQ(normalize_text("猫\n"), "猫\n");
  EXPECT_EQ(normalize_text(""), "");
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  EXPECT_EQ(closest_match("Simulat", {"emulate", "simulate", ""}), "simulate");
  EXPECT_EQ(closest_match("verfiy", {"profile", "verify"}), "verify");
  EXPECT_FALSE(closest_match("colour", {"profile", "verify"}));
  EXPECT_FALSE(closest_match("", {"verify"}));
}

TEST(Text, NoControlCharacterPasses) {
  const std::string_view text = "\0\n\x1b\x7f\u0080\u009b|\u00a0é猫|\x9b\xe7\x8c"sv;
  EXPECT_EQ(escaped(text), "%00%0A%1B%7F%C2%80%C2%9B|\u00a0é猫|%9B%E7%8C");
  EXPECT_EQ(printable(text), "      |\u00a0é猫|%9B%E7%8C");
  EXPECT_EQ(escaped("a\r\n", "\n"), "a%0D\n");
}

TEST(Text, FormatsForPeople) {
  EXPECT_EQ(with_commas(-123456), "-123,456");
  EXPECT_EQ(counted(1000, "run"), "1,000 runs");
  EXPECT_EQ(printable("a\x1b[é", 4), "a [...");
  EXPECT_EQ(print_table({{"name", "n"}, {"é\n", "100"}}), "name    n\né     100\n");
}

}  // namespace
}  // namespace systola
