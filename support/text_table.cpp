#include "support/text_table.h"

#include <algorithm>

#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kLongestCellBytes = 100;

size_t characters_in(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return !is_utf8_continuation(byte); });
}

}  // namespace

std::string print_table(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], characters_in(printable(row[i], kLongestCellBytes)));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::string cell = printable(row[i], kLongestCellBytes);
      cell.insert(i < text_columns ? cell.size() : 0, widths[i] - characters_in(cell), ' ');
      text.append(i == 0 ? "" : "  ").append(cell);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace systola
