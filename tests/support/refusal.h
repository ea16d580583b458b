#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "arch/error.h"

namespace systola {

inline testing::AssertionResult refuses_with(const std::function<void()>& action, const std::string& words) {
  try {
    action();
  } catch (const UserError& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the refusal lacks \"" << words << "\": " << error.what();
  }
  return testing::AssertionFailure() << "there was no refusal with \"" << words << "\"";
}

}  // namespace systola

/// The statement must throw a UserError whose message holds `words`.
#define EXPECT_REFUSAL(statement, words) EXPECT_TRUE(::systola::refuses_with([&] { statement; }, words))
