#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"

namespace systola {

/// The numbers of a table with one vector of `lanes` a line. Takes what spreadsheets write: a header, blank lines,
/// quotes, other separators and decimal commas. `origin` names the text in refusals. The lines must make whole runs.
std::vector<double> parse_csv(std::string_view text, int lanes, const std::string& origin, int64_t vectors_per_run = 1);

/// One vector a line, with every digit needed to read the same values back.
std::string print_csv(std::span<const Scalar> vectors, const Architecture& arch);

}  // namespace systola
