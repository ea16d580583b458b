#include "support/text.h"

#include <edlib.h>
#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <uniconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "support/escape.h"

namespace systola {
namespace {

/// Beyond ASCII: no-break, narrow no-break and zero-width spaces, and a stray byte-order mark.
constexpr std::array<std::string_view, 8> kSpaces = {" ", "\t", "\n", "\r", "\u00a0", "\u202f", "\u200b", "\ufeff"};
constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr std::string_view kMinusSign = "\u2212";

int edit_distance(const std::string& a, const std::string& b) {
  const EdlibAlignResult result =
      edlibAlign(a.data(), static_cast<int>(a.size()), b.data(), static_cast<int>(b.size()), edlibDefaultAlignConfig());
  const int distance = result.editDistance;
  edlibFreeAlignResult(result);
  return distance;
}

/// RapidJSON names the form of Unicode, and libunistring's "autodetect_utf8" reads what is not UTF-8 as Latin-1.
std::string to_utf8(std::string_view saved) {
  constexpr std::array kEncodings = {"autodetect_utf8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
  rapidjson::MemoryStream stream(saved.data(), saved.size());
  const rapidjson::UTFType form = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>(stream).GetType();
  // With the zero that ends it, or a last letter of Latin-1 would be dropped as the start of a UTF-8 character.
  const std::string bytes(saved);
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> text(
      u8_conv_from_encoding(kEncodings.at(form), iconveh_question_mark, bytes.c_str(),
                            bytes.size() + (form == rapidjson::kUTF8 ? 1 : 0), nullptr, nullptr, &size),
      std::free);
  if (!text) throw std::system_error(errno, std::generic_category(), "cannot decode text");
  return {reinterpret_cast<const char*>(text.get()), size};
}

std::string_view without_byte_order_marks(std::string_view text) {
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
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
  int best_distance = std::max(2, static_cast<int>(lower.size()) / 3) + 1;
  for (const std::string& candidate : candidates) {
    const int distance = edit_distance(lower, to_lower(candidate));
    if (distance >= best_distance) continue;
    best_distance = distance;
    best = candidate;
  }
  return best;
}

std::string normalize_text(std::string_view saved) {
  std::string text(without_byte_order_marks(to_utf8(without_byte_order_marks(saved))));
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
  return blanked(text.substr(0, length)) + (length < text.size() ? "..." : "");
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
