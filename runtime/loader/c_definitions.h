#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace systola {

/// A string literal that holds exactly these bytes.
std::string c_string(std::string_view text);

/// A constant of exactly this value.
std::string c_float(float value);

/// The arrays of a C file, each before whatever refers to it. Each method defines one, and gives its name.
class CDefinitions {
 public:
  /// `prefix` starts every name.
  explicit CDefinitions(std::string prefix) : prefix_(std::move(prefix)) {}

  /// Gives NULL if there are no items, since C has no empty arrays.
  std::string array(std::string_view type, std::string_view role, const std::vector<std::string>& items);
  std::string bytes(std::string_view role, std::span<const uint8_t> bytes);
  /// Writable.
  std::string zeros(std::string_view type, std::string_view role, int64_t count);

  std::string take_text() { return std::move(text_); }

 private:
  std::string next_name(std::string_view role);

  std::string prefix_;
  std::string text_;
  int count_ = 0;
};

}  // namespace systola
