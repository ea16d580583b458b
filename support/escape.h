#pragma once

// Names of files, tensors and layers are their authors' bytes, and a terminal would obey the control characters among
// them: C0, DEL and C1.

#include <string>
#include <string_view>

namespace systola {

/// UTF-8 in which control characters, and bytes that are not UTF-8, are spelt out as in a URL: a line feed becomes
/// "%0A". The ASCII characters in `kept` stay as they are.
std::string escaped(std::string_view text, std::string_view kept = "");

/// The same, but each control character becomes a space.
std::string blanked(std::string_view text);

}  // namespace systola
