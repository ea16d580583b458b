#include "support/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace systola {

using Json = nlohmann::json;

struct JsonValue::Place {
  std::shared_ptr<const Json> value;  ///< shares ownership of the whole document
  std::string origin;
  std::string key;  ///< such as "inputs[0].base"; empty for the root

  JsonValue child(const Json& member, std::string member_key) const {
    return JsonValue(std::make_shared<Place>(Place{{value, &member}, origin, std::move(member_key)}));
  }
};

namespace {

constexpr int kDeepestNesting = 32;

size_t end_of_string(std::string_view text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// The length of the comment or no-break space that begins the text, or 0.
size_t ignorable_length(std::string_view text) {
  if (text.starts_with("//") || text.starts_with('#')) return std::min(text.find('\n'), text.size());
  if (text.starts_with("\u00a0")) return 2;
  const size_t end = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
  return end == std::string_view::npos ? 0 : end + 2;
}

/// Turns comments and trailing commas into spaces, so that the parser's line numbers stay true.
void make_strict(std::string& text) {
  size_t last_token = 0;
  for (size_t at = 0; at < text.size();) {
    if (const size_t length = ignorable_length(std::string_view(text).substr(at))) {
      for (const size_t end = at + length; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
      continue;
    }
    const char letter = text[at];
    if ((letter == '}' || letter == ']') && text[last_token] == ',') text[last_token] = ' ';
    if (letter != ' ' && letter != '\t' && letter != '\n') last_token = at;
    at = letter == '"' ? end_of_string(text, at) : at + 1;
  }
}

/// The parser would take the last of two equal keys, and nest without limit.
Json parse_strict(const std::string& text, const std::string& origin) {
  std::vector<std::set<std::string>> open_objects;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestNesting) refuse("{} nests deeper than {} levels", origin, kDeepestNesting);
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      refuse("{} has the key \"{}\" twice; keep one", origin, printable(parsed.get<std::string>()));
    }
    return true;
  });
}

bool is_comment_key(const std::string& key) {
  return to_lower(key).find("comment") != std::string::npos || key == "//" || key == "#" || key == "$schema";
}

std::string dump(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string shown(const Json& value) { return printable(dump(value), 40); }

/// A scalar as its author typed it, without quotes.
std::string spelling(const Json& value) { return value.is_string() ? value.get<std::string>() : shown(value); }

}  // namespace

JsonValue JsonValue::parse(std::string_view text, const std::string& origin) {
  std::string strict = normalize_text(text);
  if (trim(strict).empty()) refuse("{} is empty", origin);
  if (strict.starts_with("version https://git-lfs")) {
    refuse("{} is a Git LFS pointer, not the file itself; run `git lfs pull`", origin);
  }
  if (strict.find('\0') != std::string::npos) refuse("{} is binary, not JSON; is it the file you meant?", origin);
  make_strict(strict);
  try {
    return JsonValue(std::make_shared<Place>(Place{std::make_shared<Json>(parse_strict(strict, origin)), origin}));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const bool has_curly_quotes = strict.find("\u201c") != std::string::npos;
    refuse("{} is cut short or is not JSON: {}{}", origin, printable(message.substr(message.find("] ") + 2), 200),
           has_curly_quotes ? ". Replace its curly quotes with straight ones" : "");
  }
}

void JsonValue::reject(const std::string& complaint) const {
  if (place_->key.empty()) refuse("{} {}", place_->origin, complaint);
  refuse("{}: {} {}", place_->origin, place_->key, complaint);
}

void JsonValue::expect_object() const {
  const Json& value = *place_->value;
  if (!value.is_object()) reject(fmt::format("holds {}, but must be an object in braces", shown(value)));
}

bool JsonValue::has(const std::string& key) const {
  expect_object();
  return place_->value->contains(key);
}

JsonValue JsonValue::operator[](const std::string& key) const {
  if (!has(key)) reject(fmt::format("lacks the key \"{}\"; add it", key));
  return place_->child(place_->value->at(key), place_->key.empty() ? key : place_->key + "." + key);
}

std::vector<std::string> JsonValue::keys() const {
  expect_object();
  std::vector<std::string> names;
  for (const auto& member : place_->value->items()) names.push_back(member.key());
  return names;
}

void JsonValue::allow_only(const std::vector<std::string>& known) const {
  for (const std::string& key : keys()) {
    if (is_comment_key(key) || std::ranges::find(known, key) != known.end()) continue;
    const std::optional<std::string> meant = closest_match(key, known);
    reject(fmt::format("has the unknown key \"{}\"; {}", printable(key),
                       meant ? "did you mean \"" + *meant + "\"?" : "the keys are " + join(known, ", ")));
  }
}

std::vector<JsonValue> JsonValue::items() const {
  const Json& value = *place_->value;
  if (!value.is_array()) reject(fmt::format("holds {}, but must be a list in brackets", shown(value)));
  std::vector<JsonValue> items;
  for (const Json& item : value) items.push_back(place_->child(item, fmt::format("{}[{}]", place_->key, items.size())));
  return items;
}

std::string JsonValue::text() const {
  const Json& value = *place_->value;
  if (!value.is_string()) reject(fmt::format("is {}, but must be text in quotes", shown(value)));
  return value.get<std::string>();
}

int64_t JsonValue::integer(int64_t low, int64_t high) const {
  const std::optional<int64_t> number = parse_integer(spelling(*place_->value));
  if (number && *number >= low && *number <= high) return *number;
  reject(fmt::format("is {}, but must be a whole number from {} to {}", shown(*place_->value), low, high));
}

double JsonValue::real() const {
  const std::optional<double> number = parse_real(spelling(*place_->value));
  if (number && std::isfinite(*number)) return *number;
  reject(fmt::format("is {}, but must be a number", shown(*place_->value)));
}

bool JsonValue::boolean() const {
  const std::string word = to_lower(trim(spelling(*place_->value)));
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  reject(fmt::format("is {}, but must be true or false", shown(*place_->value)));
}

std::string json_quote(std::string_view text) { return dump(Json(text)); }

}  // namespace systola
