#include "compiler/onnx/class_names.h"

#include <cctype>
#include <optional>
#include <set>

#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

/// Puts double quotes around every string and every number.
std::string python_to_json(std::string_view text) {
  const auto is_digit = [&](size_t at) {
    return at < text.size() && std::isdigit(static_cast<uint8_t>(text[at])) != 0;
  };
  std::string json;
  char quote = 0;  // that began the string which is open
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && is_digit(at)) {
      json += fmt::format("{}{}{}", is_digit(at - 1) ? "" : "\"", letter, is_digit(at + 1) ? "" : "\"");
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
      json += '"';
    } else if (letter == '\\' && at + 1 < text.size()) {
      const char next = text[++at];
      json += next == '\'' ? "'" : next == 'x' ? "\\u00" : std::string{letter, next};
    } else {
      json += letter == '"' ? "\\\"" : std::string{letter};
    }
  }
  return json;
}

std::vector<std::string> parse_names(std::string_view value) {
  const JsonValue root = JsonValue::parse(fmt::format(R"({{"names": {}}})", python_to_json(value)), "")["names"];
  std::vector<std::string> names;
  if (trim(value).starts_with('[')) {
    for (const JsonValue& item : root.items()) names.push_back(item.text());
    return names;
  }
  names.resize(root.keys().size());
  for (size_t index = 0; index < names.size(); ++index) names[index] = root[std::to_string(index)].text();
  return names;
}

}  // namespace

std::vector<std::string> class_names_in(std::string_view key, std::string_view value) {
  static const std::set<std::string_view> keys = {"names", "class_names", "classes", "labels", "id2label"};
  if (!keys.contains(key)) return {};
  try {
    return parse_names(value);
  } catch (const UserError&) {
    return {};  // metadata is free text, and this entry says something else
  }
}

}  // namespace systola::onnx_import
