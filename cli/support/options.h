#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace systola {

struct Option {
  std::string names;        ///< such as "-m,--model"
  std::string placeholder;  ///< such as "FILE"; empty for a boolean, whose value may be left out
  std::string help;
  std::function<void(const std::string&)> set;  ///< refuses a bad value
  bool is_required = false;
  bool repeats = false;
  std::string third_word;  ///< that a boolean takes besides true and false

  Option& required() {
    is_required = true;
    return *this;
  }
};

/// A command's options, as plain data, so that only main.cpp pays for compiling the parser.
/// A target keeps its value when its option is absent; say that default in the help.
class Options {
 public:
  explicit Options(std::string program_name) : program_name_(std::move(program_name)) {}

  /// The name that the program was invoked by, without its folder.
  const std::string& program_name() const { return program_name_; }
  bool invoked_as_tensil() const { return program_name_ == "tensil"; }
  const std::deque<Option>& list() const { return list_; }

  Option& add(const std::string& names, const std::string& placeholder, const std::string& help,
              std::function<void(const std::string&)> set);

  /// Takes "true" or "false", or stands alone.
  Option& flag(const std::string& names, bool& target, const std::string& help);
  Option& flag(const std::string& names, std::optional<bool>& target, const std::string& help);

  /// The same, or `word`, which sets both targets.
  Option& flag(const std::string& names, bool& target, std::string_view word, bool& has_word, const std::string& help);

  Option& text(const std::string& names, const std::string& placeholder, std::string& target, const std::string& help);
  Option& path(const std::string& names, const std::string& placeholder, std::filesystem::path& target,
               const std::string& help);

  /// Comma-separated, and may be repeated.
  Option& texts(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                const std::string& help);
  Option& paths(const std::string& names, std::vector<std::filesystem::path>& target, const std::string& help);
  Option& reals(const std::string& names, std::vector<double>& target, const std::string& help);

  /// `Target` is an integer, or an optional one.
  template <typename Target>
  Option& integer(const std::string& names, const std::string& placeholder, Target& target, int low, int high,
                  const std::string& help) {
    return add(names, placeholder, help,
               [&target, low, high](const std::string& value) { target = integer_within(value, low, high); });
  }

  /// `Target` is a double, or an optional one.
  template <typename Target>
  Option& real(const std::string& names, const std::string& placeholder, Target& target, double low, double high,
               const std::string& help) {
    return add(names, placeholder, help,
               [&target, low, high](const std::string& value) { target = real_within(value, low, high); });
  }

  template <typename T>
  Option& choice(const std::string& names, T& target, const std::vector<std::pair<std::string, T>>& choices,
                 const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& entry : choices) words.push_back(entry.first);
    return one_of(names, words, help, [&target, choices](size_t index) { target = choices[index].second; });
  }

  /// Any of `words`, comma-separated; `target` gets their indices.
  Option& choices(const std::string& names, std::set<size_t>& target, const std::vector<std::string>& words,
                  const std::string& help);

 private:
  static int integer_within(const std::string& value, int low, int high);
  static double real_within(const std::string& value, double low, double high);
  Option& one_of(const std::string& names, const std::vector<std::string>& words, const std::string& help,
                 const std::function<void(size_t)>& choose);

  std::string program_name_;
  std::deque<Option> list_;
};

}  // namespace systola
