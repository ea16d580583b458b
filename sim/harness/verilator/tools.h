#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace systola {

/// A program and its arguments. No shell sees them.
using ToolCall = std::vector<std::string>;

/// The program of this name on the PATH.
std::optional<std::filesystem::path> find_tool(const std::string& name);

/// Text that changes when the program at this path is replaced. Asking it for its version would slow every start.
std::string tool_identity(const std::filesystem::path& tool);

struct ToolResult {
  bool succeeded = true;
  std::string output;  ///< both streams, of every call
};

/// Runs the calls side by side in `folder`, and waits for them all.
ToolResult run_tools(const std::vector<ToolCall>& calls, const std::filesystem::path& folder);

}  // namespace systola
