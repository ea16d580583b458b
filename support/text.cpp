#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace systola {
namespace {

/// Beyond ASCII: no-break, narrow no-break and zero-width spaces, and a stray byte-order mark.
constexpr std::array<std::string_view, 8> kSpaces = {" ", "\t", "\n", "\r", "\u00a0", "\u202f", "\u200b", "\ufeff"};
constexpr std::string_view kMinusSign = "\u2212";

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool is_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    if (lead < 0xc2 || lead > 0xf4) return false;
    for (int more = 1 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0); more > 0; --more) {
      if (at == text.size() || !is_utf8_continuation(text[at++])) return false;
    }
  }
  return true;
}

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int more = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80 >> more) | (code >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) {
    const uint32_t first = static_cast<uint8_t>(bytes[at]);
    const uint32_t second = static_cast<uint8_t>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit(at) & 0x3ff);
    }
    append_utf8(text, code);
  }
  return text;
}

std::string to_utf8(std::string_view saved) {
  if (saved.starts_with("\xff\xfe")) return from_utf16(saved.substr(2), false);
  if (saved.starts_with("\xfe\xff")) return from_utf16(saved.substr(2), true);
  // Our formats begin with an ASCII character, so a zero byte beside it means UTF-16 without a mark.
  if (saved.size() >= 2 && (saved[0] == 0) != (saved[1] == 0)) return from_utf16(saved, saved[0] == 0);
  while (saved.starts_with("\ufeff")) saved.remove_prefix(3);
  if (is_utf8(saved)) return std::string(saved);
  std::string text;
  for (const char byte : saved) append_utf8(text, static_cast<uint8_t>(byte));
  return text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < '\x7f'; };
  for (size_t before = 0; before != text.size();) {
    if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) break;
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::optional<double> parse_real(std::string_view text) {
  text = trim(text);
  const bool negative = text.starts_with('-') || text.starts_with(kMinusSign);
  if (negative || text.starts_with('+')) text.remove_prefix(text.starts_with(kMinusSign) ? kMinusSign.size() : 1);
  if (text.empty() || text.front() == '-') return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return negative ? -value : value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  if (text.starts_with("0x") || text.starts_with("0X")) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), value, 16);
    if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
    return value;
  }
  const std::optional<double> real = parse_real(text);
  if (!real || !(std::abs(*real) <= 0x1p53) || *real != std::floor(*real)) return std::nullopt;
  return static_cast<int64_t>(*real);
}

std::optional<std::string> closest_match(std::string_view word, const std::vector<std::string>& candidates) {
  std::optional<std::string> best;
  const std::string lower = to_lower(word.substr(0, 256));
  size_t best_distance = std::max<size_t>(2, lower.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance >= best_distance) continue;
    best_distance = distance;
    best = candidate;
  }
  return best;
}

std::string normalize_text(std::string_view saved) {
  std::string text = to_utf8(saved);
  // DOS ends a file with Ctrl-Z, and some writers pad with zero bytes.
  while (!text.empty() && (text.back() == '\x1a' || text.back() == '\0')) text.pop_back();
  size_t kept = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_return = text[at] == '\r';
    if (is_return && at + 1 < text.size() && text[at + 1] == '\n') continue;
    text[kept++] = is_return ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

std::string printable(std::string_view text, size_t limit_bytes) {
  size_t length = std::min(text.size(), limit_bytes);
  while (length > 0 && length < text.size() && is_utf8_continuation(text[length])) --length;
  std::string shown(text.substr(0, length));
  std::ranges::replace_if(
      shown, [](char letter) { return static_cast<uint8_t>(letter) < ' ' || letter == '\x7f'; }, ' ');
  return length < text.size() ? shown + "..." : shown;
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  const size_t sign = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

}  // namespace systola
