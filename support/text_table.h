#pragma once

#include <string>
#include <vector>

namespace systola {

/// Rows of text in aligned columns, the first row being the headings. The first `text_columns` are aligned left and
/// the rest, which hold numbers, right. Cells are made printable.
std::string print_table(const std::vector<std::vector<std::string>>& rows, size_t text_columns = 1);

}  // namespace systola
