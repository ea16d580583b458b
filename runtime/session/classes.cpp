#include "runtime/session/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/batch.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {

std::vector<std::string> read_class_names(const std::filesystem::path& path) {
  constexpr int64_t kLargestFileBytes = 64 << 20;
  const std::string text = read_text_file(path, kLargestFileBytes);
  std::vector<std::string> names;
  // A blank line inside the list stays, since dropping it would renumber the classes after it.
  for (const std::string_view line : split(text, '\n')) names.emplace_back(trim(line));
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (names.empty()) refuse("{} is empty; give one class name a line", escaped(path.string()));
  return names;
}

std::vector<std::string> read_class_names(const std::filesystem::path& path, const TensorType& output) {
  std::vector<std::string> names = read_class_names(path);
  if (!names_for(output, names).empty()) return names;
  refuse("{} has {}, but output \"{}\" {} scores {}; give one name a line for each class", escaped(path.string()),
         counted(std::ssize(names), "label"), printable(output.name), to_string(output.shape),
         class_count(output.shape));
}

std::vector<std::string> names_for(const TensorType& output, const std::vector<std::string>& names) {
  const int64_t classes = class_count(output.shape);
  const bool fit = classes == std::ssize(names) || (classes == 1 && !is_floating(output.element));
  return fit ? names : std::vector<std::string>();
}

std::vector<int64_t> top_classes(std::span<const float> scores, int count) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](int64_t index) { return std::isnan(scores[index]) ? -HUGE_VALF : scores[index]; });
  order.resize(std::min<size_t>(order.size(), count));
  return order;
}

int64_t class_count(const Shape& scores) {
  const auto axis = std::find_if(scores.rbegin(), scores.rend(), [](int64_t size) { return size > 1; });
  return axis == scores.rend() ? 1 : *axis;
}

std::string print_classes(const Tensor& scores, int64_t classes, int count, const std::vector<std::string>& class_names,
                          const std::vector<std::string>& sample_names) {
  const bool are_scores = is_floating(scores.element) || classes > 1;
  const int64_t samples = scores.size() / classes;
  const auto name_of = [&](int64_t index) {
    return index >= 0 && index < std::ssize(class_names) ? class_names[index] : fmt::format("class {}", index);
  };
  const std::vector<float> values = conform(scores, {"", ElementType::Float32, scores.shape}).floats;
  std::string text;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const auto row = std::span(values).subspan(sample * classes, classes);
    std::vector<std::string> best;
    for (const int64_t index : top_classes(row, count)) {
      best.push_back(are_scores ? fmt::format("{} ({:.3f})", printable(name_of(index)), row[index])
                                : printable(name_of(scores.integers[sample])));
    }
    const bool is_named = std::ssize(sample_names) == samples;
    text += fmt::format("{}: {}\n", is_named ? escaped(sample_names[sample]) : fmt::format("sample {}", sample),
                        join(best, ", "));
  }
  return text;
}

}  // namespace systola
