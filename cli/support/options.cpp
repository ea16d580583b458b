#include "cli/support/options.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

bool parse_boolean(const std::string& value, std::string_view choices = "true or false") {
  const std::string word = to_lower(value);
  if (word.empty() || word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  refuse("\"{}\" must be {}", printable(value), choices);
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items = split(list, ',');
  for (std::string_view& item : items) item = trim(item);
  std::erase(items, "");
  if (items.empty()) refuse("the list is empty");
  return items;
}

/// Takes a quotient too, since image scales are known as 1/255 and the like.
double parse_quotient(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<double> numerator = parse_real(text.substr(0, slash));
  const std::optional<double> denominator = slash == std::string_view::npos ? 1 : parse_real(text.substr(slash + 1));
  if (numerator && denominator && std::isfinite(*numerator / *denominator)) return *numerator / *denominator;
  refuse("\"{}\" is not a number", printable(text));
}

size_t index_among(const std::vector<std::string>& words, std::string_view value) {
  const auto found = std::ranges::find(words, to_lower(value));
  if (found == words.end()) refuse("\"{}\" must be one of {}", printable(value), join(words, ", "));
  return found - words.begin();
}

Option& repeating(Option& option) {
  option.repeats = true;
  return option;
}

}  // namespace

Option& Options::add(const std::string& names, const std::string& placeholder, const std::string& help,
                     std::function<void(const std::string&)> set) {
  return list_.emplace_back(Option{names, placeholder, help, std::move(set)});
}

Option& Options::flag(const std::string& names, bool& target, const std::string& help) {
  return add(names, "", help, [&target](auto& value) { target = parse_boolean(value); });
}

Option& Options::flag(const std::string& names, std::optional<bool>& target, const std::string& help) {
  return add(names, "", help, [&target](auto& value) { target = parse_boolean(value); });
}

Option& Options::flag(const std::string& names, bool& target, std::string_view word, bool& has_word,
                      const std::string& help) {
  Option& option = add(names, "", help, [&target, &has_word, word](const std::string& value) {
    has_word = to_lower(value) == word;
    target = has_word || parse_boolean(value, fmt::format("true, {} or false", word));
  });
  option.third_word = word;
  return option;
}

Option& Options::text(const std::string& names, const std::string& placeholder, std::string& target,
                      const std::string& help) {
  return add(names, placeholder, help, [&target](auto& value) { target = value; });
}

Option& Options::path(const std::string& names, const std::string& placeholder, std::filesystem::path& target,
                      const std::string& help) {
  return add(names, placeholder, help, [&target](const std::string& value) {
    if (value.empty()) refuse("the path is empty");
    target = value;
  });
}

Option& Options::texts(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                       const std::string& help) {
  return repeating(add(names, placeholder, help, [&target](const std::string& value) {
    for (const std::string_view item : items_of(value)) target.emplace_back(item);
  }));
}

Option& Options::paths(const std::string& names, std::vector<std::filesystem::path>& target, const std::string& help) {
  return repeating(add(names, "FILE,...", help, [&target](const std::string& value) {
    // A path with a comma in it is one path, if it or the folder that has the comma exists.
    const std::filesystem::path whole = value;
    std::error_code error;
    const bool only_folder_has_commas = whole.filename().string().find(',') == std::string::npos;
    if (exists(whole, error) || (only_folder_has_commas && exists(whole.parent_path(), error))) {
      target.push_back(whole);
      return;
    }
    for (const std::string_view item : items_of(value)) target.emplace_back(item);
  }));
}

Option& Options::reals(const std::string& names, std::vector<double>& target, const std::string& help) {
  return add(names, "X,...", help, [&target](const std::string& value) {
    for (const std::string_view item : items_of(value)) target.push_back(parse_quotient(item));
  });
}

int Options::integer_within(const std::string& value, int low, int high) {
  const std::optional<int64_t> number = parse_integer(value);
  if (number && *number >= low && *number <= high) return static_cast<int>(*number);
  refuse("\"{}\" must be a whole number from {} to {}", printable(value), low, high);
}

double Options::real_within(const std::string& value, double low, double high) {
  const std::optional<double> number = parse_real(value);
  if (number && *number >= low && *number <= high) return *number;
  refuse("\"{}\" must be a number from {:g} to {:g}", printable(value), low, high);
}

Option& Options::one_of(const std::string& names, const std::vector<std::string>& words, const std::string& help,
                        const std::function<void(size_t)>& choose) {
  return add(names, join(words, "|"), help,
             [words, choose](const std::string& value) { choose(index_among(words, value)); });
}

Option& Options::choices(const std::string& names, std::set<size_t>& target, const std::vector<std::string>& words,
                         const std::string& help) {
  return repeating(add(names, join(words, ","), help, [words, &target](const std::string& value) {
    for (const std::string_view item : items_of(value)) target.insert(index_among(words, item));
  }));
}

}  // namespace systola
