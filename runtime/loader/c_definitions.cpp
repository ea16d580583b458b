#include "runtime/loader/c_definitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace systola {
namespace {

constexpr size_t kLineColumns = 120;

/// An octal escape ends after three digits, where a hexadecimal one would run on into the next character.
void append_escaped(std::string& text, uint8_t byte) {
  text += '\\';
  for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (byte >> shift & 7));
}

}  // namespace

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    // A question mark could start a trigraph.
    if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\' || letter == '?') {
      append_escaped(literal, letter);
    } else {
      literal += letter;
    }
  }
  return literal + '"';
}

std::string c_float(float value) {
  if (std::isnan(value)) return "__builtin_nanf(\"\")";
  if (std::isinf(value)) return value < 0 ? "-__builtin_inff()" : "__builtin_inff()";
  return fmt::format("{:.8e}f", value);
}

std::string CDefinitions::array(std::string_view type, std::string_view role, const std::vector<std::string>& items) {
  if (items.empty()) return "NULL";
  std::string name = next_name(role);
  text_ += fmt::format("static {} {}[] = {{", type, name);
  size_t column = kLineColumns;
  for (const std::string& item : items) {
    if (column + item.size() + 2 > kLineColumns) {
      text_ += "\n   ";
      column = 3;
    }
    text_ += ' ' + item + ',';
    column += item.size() + 2;
  }
  text_ += "\n};\n";
  return name;
}

// A compiler takes a fraction of the time and memory over a string that it would over a list of numbers.
std::string CDefinitions::bytes(std::string_view role, std::span<const uint8_t> bytes) {
  constexpr size_t kLineBytes = 28;
  std::string name = next_name(role);
  text_ += fmt::format("static const uint8_t {}[] =\n    \"", name);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i != 0 && i % kLineBytes == 0) text_ += "\"\n    \"";
    append_escaped(text_, bytes[i]);
  }
  text_ += "\";\n";
  return name;
}

std::string CDefinitions::zeros(std::string_view type, std::string_view role, int64_t count) {
  std::string name = next_name(role);
  text_ += fmt::format("static {} {}[{}];\n", type, name, std::max<int64_t>(count, 1));
  return name;
}

std::string CDefinitions::next_name(std::string_view role) { return fmt::format("{}_{}_{}", prefix_, role, count_++); }

}  // namespace systola
