#include "runtime/io/csv.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// In order of preference. A comma comes after the separators that allow decimal commas, and before the space that
/// may follow it.
constexpr std::array kSeparators = {';', '\t', '|', ',', ' '};
constexpr size_t kLinesToSniff = 50;

std::string_view unquoted(std::string_view cell) {
  cell = trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == cell.back() && (cell[0] == '"' || cell[0] == '\'');
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

/// Without the empty cells that spreadsheets add at the end, or the ones between aligning spaces.
std::vector<std::string_view> cells_of(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  bool in_quotes = false;
  for (size_t at = 0, start = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') in_quotes = !in_quotes;
    if (at < line.size() && (in_quotes || line[at] != separator)) continue;
    const std::string_view cell = unquoted(line.substr(start, at - start));
    if (!cell.empty() || separator != ' ') cells.push_back(cell);
    start = at + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> number_in(std::string_view cell) {
  if (cell.find(',') == std::string_view::npos) return parse_real(cell);
  std::string with_point(cell);
  std::ranges::replace(with_point, ',', '.');
  return parse_real(with_point);
}

/// Whether the point or comma at `mark` could as well lie between thousands, as in 1,250.
bool may_mark_thousands(std::string_view number, size_t mark) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t first = number.find_first_of(kDigits);
  return first < mark && number[first] != '0' && mark - first <= 3 && number.size() - mark == 4 &&
         number.find_last_not_of(kDigits) == mark;
}

int64_t count_numbers(const std::vector<std::string_view>& cells) {
  return std::ranges::count_if(cells, [](std::string_view cell) { return number_in(cell).has_value(); });
}

/// The separator that finds the most numbers.
char sniff_separator(std::span<const std::string_view> lines) {
  return std::ranges::max(kSeparators, {}, [&](char separator) {
    int64_t numbers = 0;
    for (const std::string_view line : lines.first(std::min(lines.size(), kLinesToSniff))) {
      numbers += count_numbers(cells_of(line, separator));
    }
    return numbers;
  });
}

class TableReader {
 public:
  TableReader(int lanes, char separator, std::string origin)
      : lanes_(lanes), separator_(separator), origin_(std::move(origin)) {}

  void read_line(const std::vector<std::string_view>& cells, size_t line) {
    // A title or a header has no number, so a damaged first vector is never taken for one.
    if (cells.empty() || (values_.empty() && count_numbers(cells) == 0)) return;
    if (std::ssize(cells) != lanes_) {
      // Only here is # a comment: a whole vector that begins with it holds a spreadsheet's error, such as #N/A.
      if (cells[0].starts_with('#')) return;
      refuse("{} line {} has {}, but a vector has {}; {}", origin_, line, counted(std::ssize(cells), "value"), lanes_,
             width_remedy(std::ssize(cells)));
    }
    for (size_t column = 0; column < cells.size(); ++column) values_.push_back(read_cell(cells[column], line, column));
    if (std::ssize(values_) == lanes_) starts_without_marks_ = mark_ == 0;
  }

  std::vector<double> finish(int64_t vectors_per_run) {
    if (mark_ != 0 && !mark_is_decimal_) {
      refuse(
          "{} has numbers such as {}, whose mark may be for decimals or thousands; write decimal points, commas "
          "between numbers, and nothing between thousands",
          origin_, first_marked_);
    }
    // No line is ever one too many for runs of one vector.
    if (vectors_per_run == 1 && starts_without_marks_ && mark_ != 0 && starts_with_column_numbers()) {
      refuse("{} begins with 0 to {}, which may be a header or a vector; remove that line, or write its 0 as 0.0",
             origin_, lanes_ - 1);
    }
    int64_t vectors = std::ssize(values_) / lanes_;
    if (vectors % vectors_per_run == 1 && starts_with_column_numbers()) {
      values_.erase(values_.begin(), values_.begin() + lanes_);
      --vectors;
    }
    if (vectors == 0 || vectors % vectors_per_run != 0) {
      refuse("{} has {} of numbers, but each run takes {}, one for each vector", origin_, counted(vectors, "line"),
             with_commas(vectors_per_run));
    }
    return std::move(values_);
  }

 private:
  std::string_view width_remedy(int64_t width) const {
    if (width < lanes_) return "write one whole vector a line, padded with zeros";
    if (width == lanes_ + 1) return "if one column is an index, remove it";
    return "write one vector a line, and separate numbers that have decimal commas with semicolons";
  }

  double read_cell(std::string_view cell, size_t line, size_t column) {
    const std::optional<double> number = number_in(cell);
    if (!number || !std::isfinite(*number)) {
      refuse("{} line {}, column {} holds \"{}\"; it must be a finite number{}", origin_, line, column + 1,
             printable(cell, 40), number && std::isnan(*number) ? ", not NaN" : "");
    }
    note_mark(cell, line);
    return *number;
  }

  void note_mark(std::string_view number, size_t line) {
    const size_t at = number.find_first_of(".,");
    if (at == std::string_view::npos) return;
    if (mark_ == 0) {
      mark_ = number[at];
      first_marked_ = fmt::format("\"{}\" on line {}", printable(number, 40), line);
    }
    if (number[at] != mark_) {
      refuse("{} mixes points and commas in its numbers, at \"{}\" on line {}; use one, as the decimal mark only",
             origin_, printable(number, 40), line);
    }
    // Points lie between thousands only in the countries whose spreadsheets write semicolons.
    mark_is_decimal_ = mark_is_decimal_ || (mark_ == '.' && separator_ != ';') || !may_mark_thousands(number, at);
  }

  /// The header that pandas gives unnamed columns. Only a line too many tells it from a vector.
  bool starts_with_column_numbers() const {
    for (int lane = 0; lane < lanes_; ++lane) {
      if (values_[lane] != lane) return false;
    }
    return true;
  }

  int lanes_;
  char separator_;
  std::string origin_;
  std::vector<double> values_;
  char mark_ = 0;                 ///< the point or the comma, once a number has had one
  bool mark_is_decimal_ = false;  ///< in some number it can be nothing else
  std::string first_marked_;
  bool starts_without_marks_ = false;  ///< the first vector has none
};

}  // namespace

std::vector<double> parse_csv(std::string_view text, int lanes, const std::string& origin, int64_t vectors_per_run) {
  if (text.starts_with("PK\3\4")) refuse("{} is a spreadsheet or an archive; export it as CSV", origin);
  const std::string normal = normalize_text(text);
  if (normal.find('\0') != std::string::npos) {
    refuse("{} is binary, not CSV; give text, or a file named .npy, .png or .jpg that is one", origin);
  }
  const std::vector<std::string_view> lines = split(normal, '\n');
  const char separator = sniff_separator(lines);
  TableReader reader(lanes, separator, origin);
  for (size_t i = 0; i < lines.size(); ++i) reader.read_line(cells_of(lines[i], separator), i + 1);
  return reader.finish(vectors_per_run);
}

std::string print_csv(std::span<const Scalar> vectors, const Architecture& arch) {
  std::string text;
  for (size_t i = 0; i < vectors.size(); ++i) {
    fmt::format_to(std::back_inserter(text), "{}{}", arch.format().to_real(vectors[i]),
                   (i + 1) % arch.array_size == 0 ? '\n' : ',');
  }
  return text;
}

}  // namespace systola
