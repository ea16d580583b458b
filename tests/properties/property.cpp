#include "tests/properties/property.h"

#include <rapidcheck.h>

#include <array>
#include <bit>
#include <cstdlib>

namespace systola {
namespace {

int64_t uniform(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

}  // namespace

void check_property(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", /*replace=*/0);
  EXPECT_TRUE(rc::check([&] { property(); }));
}

void require(bool claim, const std::function<std::string()>& evidence) {
  if (!claim) RC_FAIL(evidence());
}

int64_t any_between(int64_t low, int64_t high) {
  const int64_t way = uniform(0, 7);
  if (way < 2) return way == 0 ? low : high;
  return uniform(low, high);
}

int any_choice(int64_t low, int64_t high) { return static_cast<int>(uniform(low, high)); }

bool any_bool() { return uniform(0, 1) == 1; }

float any_float() {
  constexpr int64_t kLargestFinite = 0x7f7fffff;
  const auto magnitude = std::bit_cast<float>(static_cast<uint32_t>(any_between(0, kLargestFinite)));
  return any_bool() ? -magnitude : magnitude;
}

std::string any_text() {
  constexpr auto kPieces =
      std::to_array({"a", "/", " ", "\"", "\\", "\n", "\r", "\t", "\x1b", "{", ",", "//", "/*", "é", "模", "🙂"});
  std::string text;
  for (int count = any_choice(0, 6); count > 0; --count) text += kPieces.at(any_choice(0, kPieces.size() - 1));
  return text;
}

}  // namespace systola
