#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace systola {

/// Whether the byte belongs to a character that began before it.
inline bool is_utf8_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) == 0x80; }

/// Without white space at either end, no-break spaces included.
std::string_view trim(std::string_view text);

std::string to_lower(std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The number that the whole of the trimmed text spells, in any locale. It may be infinite or NaN.
std::optional<double> parse_real(std::string_view text);

/// The same for a whole number, however it is spelt: "8", "+8", "8.0" or "0x8".
std::optional<int64_t> parse_integer(std::string_view text);

/// The candidate that `word` most likely misspells, if any is close.
std::optional<std::string> closest_match(std::string_view word, const std::vector<std::string>& candidates);

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 or Latin-1 with any byte-order mark and line ends.
std::string normalize_text(std::string_view saved);

/// For a message or a table: control characters become spaces, and text past `limit_bytes` becomes "...".
std::string printable(std::string_view text, size_t limit_bytes = 80);

/// Such as "1,048,576".
std::string with_commas(int64_t number);

/// Such as "1 input" or "2 inputs".
std::string counted(int64_t count, std::string_view noun);

}  // namespace systola
