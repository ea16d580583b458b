#pragma once

#include <string_view>

namespace systola {

/// Gives the bytes to the parser of that name, and uses what it returns. False for a refusal; any other failure, such
/// as an InternalError, is a fault and is passed on.
bool is_accepted(std::string_view target, std::string_view bytes);

}  // namespace systola
