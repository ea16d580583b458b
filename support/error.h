#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace systola {

/// The user's input is at fault. The message names the cause and the remedy.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One of our invariants is broken.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw UserError(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void bug(fmt::format_string<Args...> format, Args&&... args) {
  throw InternalError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace systola

/// Stops release builds too. The message is only formatted on failure.
#define SYSTOLA_CHECK(condition, ...) ((condition) ? void() : ::systola::bug(__VA_ARGS__))
