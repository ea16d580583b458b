#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rtl/boards/board.h"
#include "rtl/generator.h"

namespace systola {

/// The core, and the scripts with which Vivado makes `<top>.bit` and `<top>.hwh` of it for the board.
/// They lower the clock until timing closes or, without one, find the highest at which it does.
/// Refuses a core that does not fit, and a clock that the board cannot give.
std::vector<RtlFile> vivado_project_files(const Architecture& arch, std::string_view arch_name,
                                          const RtlOptions& options, const Board& board,
                                          std::optional<double> clock_mhz);

/// The shell command that builds the project in `folder`.
std::string vivado_command(const std::filesystem::path& folder);

}  // namespace systola
