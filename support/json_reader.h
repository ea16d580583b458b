#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace systola {

/// JSON in UTF-8, with comments and trailing commas. Refuses a repeated key and deep nesting. `origin` names the text
/// in refusals.
nlohmann::json read_json(const std::string& text, const std::string& origin);

}  // namespace systola
