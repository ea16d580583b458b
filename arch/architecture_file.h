#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"

namespace systola {

class JsonValue;

/// Refuses an architecture outside the limits that docs/file-formats.md states.
void validate_architecture(const Architecture& arch);

/// Refuses an AXI width or a latency that no bus has.
void validate_bus(const Bus& bus);

/// Reads and validates the text of a .tarch. `origin` names it in refusals.
Architecture parse_architecture(std::string_view text, const std::string& origin);

/// The same for the object inside a .tmodel.
Architecture architecture_from_json(const JsonValue& object);

/// Reads a .tarch. If there is no such file, the bare name of a preset, such as "pynqz1", gives that preset.
Architecture read_architecture(const std::filesystem::path& path);

/// The text of a .tarch.
std::string print_architecture(const Architecture& arch);

/// The file's name up to its first dot, which names artifacts and the top module.
std::string architecture_name(const std::filesystem::path& path);

/// The .tarch files of this folder, which are built into the library.
std::vector<std::string> preset_names();
std::optional<Architecture> find_preset(std::string_view name);

}  // namespace systola
