#include "support/json.h"

#include "tests/support/refusal.h"

namespace systola {
namespace {

JsonValue parse(const std::string& text) { return JsonValue::parse(text, "a.json"); }

TEST(Json, CommentsAndSpacesMayLieBetweenAnyTokens) {
  for (const char* filler : {"# \"a\", /*\n", "// # \"\n", "/** # \n // **/", "\u00a0\u00a0", "#\n/**/\u00a0#\n//\n"}) {
    std::string text = filler;
    for (const char* token : {"{", "\"k\"", ":", "[", "1", ",", "\"# // \u00a0 ,]\"", ",", "]", ",", "}"}) {
      text.append(token).append(filler);
    }
    const std::vector<JsonValue> items = parse(text + "# the end")["k"].items();
    ASSERT_EQ(items.size(), 2) << filler;
    EXPECT_EQ(items[0].integer(0, 9), 1);
    EXPECT_EQ(items[1].text(), "# // \u00a0 ,]");
  }
}

TEST(Json, KeepsNestingAndEveryBitOfANumber) {
  const JsonValue root =
      parse(R"({"a": [[], [{"a": true}, 2.2250738585072011e-308], 1e-999], "b": -9007199254740992})");
  const std::vector<JsonValue> list = root["a"].items();
  EXPECT_TRUE(list.at(0).items().empty());
  EXPECT_TRUE(list.at(1).items().at(0)["a"].boolean());
  EXPECT_EQ(list.at(1).items().at(1).real(), 2.2250738585072011e-308);
  EXPECT_EQ(list.at(2).real(), 0);
  EXPECT_EQ(root["b"].integer(INT64_MIN, 0), -9007199254740992);
}

TEST(Json, RefusalsGiveThePlace) {
  EXPECT_REFUSAL(parse("# one\n{\"a\": 1\n  \"b\": 2}"), "a.json", "line 3, column 3", "comma");
  EXPECT_REFUSAL(parse("x"), "line 1, column 1, before \"x\"");
  EXPECT_REFUSAL(parse("[1] /* open"), "cut short");
  EXPECT_REFUSAL(parse("[9e308]"), "too big");
  EXPECT_REFUSAL(parse("{\u201ca\u201d: 1}"), "curly quotes");
}

}  // namespace
}  // namespace systola
