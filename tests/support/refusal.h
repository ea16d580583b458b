#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "support/error.h"

namespace systola {

template <typename... Phrases>
testing::AssertionResult refuses_with(const std::function<void()>& action, const Phrases&... phrases) {
  try {
    action();
  } catch (const UserError& error) {
    for (const std::string& words : {std::string(phrases)...}) {
      if (std::string(error.what()).find(words) != std::string::npos) continue;
      return testing::AssertionFailure() << "the refusal lacks \"" << words << "\": " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "there was no refusal";
}

}  // namespace systola

/// The statement must throw a UserError whose message holds each of the phrases that follow it.
#define EXPECT_REFUSAL(statement, ...) EXPECT_TRUE(::systola::refuses_with([&] { statement; }, __VA_ARGS__))
