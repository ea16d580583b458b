#pragma once

// JSON for files that people edit. Reading forgives what cannot change the meaning; every refusal names the file and
// the key. Only json.cpp pays for compiling the parser.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace systola {

/// One value of a parsed document.
class JsonValue {
 public:
  /// Takes comments, trailing commas, and any encoding and line ends that `normalize_text` does.
  static JsonValue parse(std::string_view text, const std::string& origin);

  bool has(const std::string& key) const;
  JsonValue operator[](const std::string& key) const;
  std::vector<std::string> keys() const;

  /// Refuses any other key, and suggests the one meant. Keys that serve as comments pass.
  void allow_only(const std::vector<std::string>& known) const;

  std::vector<JsonValue> items() const;
  std::string text() const;

  /// Numbers and booleans may be quoted.
  int64_t integer(int64_t low, int64_t high) const;
  double real() const;
  bool boolean() const;

  /// Throws a UserError that says "<file>: <key> <complaint>".
  [[noreturn]] void reject(const std::string& complaint) const;

 private:
  struct Place;

  explicit JsonValue(std::shared_ptr<const Place> place) : place_(std::move(place)) {}

  void expect_object() const;

  std::shared_ptr<const Place> place_;
};

/// As a JSON string, in ASCII.
std::string json_quote(std::string_view text);

/// A JSON array of what `print` gives for each item.
template <typename Items, typename Print>
std::string json_array(const Items& items, Print print, std::string_view separator = ",") {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += separator;
    text += print(item);
  }
  return text + "]";
}

}  // namespace systola
