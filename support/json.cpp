#include "support/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/json_reader.h"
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

bool is_comment_key(const std::string& key) {
  return to_lower(key).find("comment") != std::string::npos || key == "//" || key == "#" || key == "$schema";
}

std::string dump(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string shown(const Json& value) { return printable(dump(value), 40); }

/// A scalar as its author typed it, without quotes.
std::string spelling(const Json& value) { return value.is_string() ? value.get<std::string>() : shown(value); }

}  // namespace

JsonValue JsonValue::parse(std::string_view text, const std::string& origin) {
  const std::string normal = normalize_text(text);
  if (trim(normal).empty()) refuse("{} is empty", origin);
  if (normal.starts_with("version https://git-lfs")) {
    refuse("{} is a Git LFS pointer, not the file itself; run `git lfs pull`", origin);
  }
  if (normal.find('\0') != std::string::npos) refuse("{} is binary, not JSON; is it the file you meant?", origin);
  return JsonValue(std::make_shared<Place>(Place{std::make_shared<Json>(read_json(normal, origin)), origin}));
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
