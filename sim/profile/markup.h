#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "support/text.h"

namespace systola {

/// Text that stays text in HTML and SVG, between tags or in a quoted attribute.
inline std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text, text.size())) {
    const bool is_special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace systola
