#pragma once

// Properties, checked by RapidCheck. It chooses every value that a property draws, and shrinks those of a failure to a
// small example. Its templates compile slowly, so only property.cpp sees them.
//
// The seed is fixed. RC_PARAMS="seed=7 max_success=10000" tries other cases, and more of them.

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace systola {

/// Fails the test if `property` throws for any of the cases, and prints the smallest one.
void check_property(const std::function<void()>& property);

/// Ends the case as a failure unless the claim holds. `evidence` says what to print.
void require(bool claim, const std::function<std::string()>& evidence);

/// From `low` to `high`, both included, which are themselves likely. It shrinks towards `low`.
int64_t any_between(int64_t low, int64_t high);

/// The same with every value equally likely, for choosing among alternatives.
int any_choice(int64_t low, int64_t high);

bool any_bool();

/// A finite number of any magnitude.
float any_float();

/// UTF-8 that is rich in quotes, backslashes, control characters and long sequences.
std::string any_text();

template <typename Draw>
auto any_list(int most, Draw draw) {
  std::vector<decltype(draw())> items;
  for (int count = any_choice(0, most); count > 0; --count) items.push_back(draw());
  return items;
}

}  // namespace systola

/// Defines a test that holds for all the values that its body draws.
#define PROPERTY(suite, name)                        \
  void suite##name();                                \
  TEST(suite, name) { check_property(suite##name); } \
  void suite##name()
