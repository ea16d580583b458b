#include "sim/harness/verilator/tools.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

/// Returns 0, or an errno.
int spawn(ToolCall call, const std::filesystem::path& folder, const std::filesystem::path& log, pid_t& child) {
  std::vector<char*> arguments;
  for (std::string& argument : call) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  const int error = posix_spawn(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

bool succeeds(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::optional<std::filesystem::path> find_tool(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/usr/bin", ':')) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name;
    std::error_code error;
    if (is_regular_file(candidate, error) && access(candidate.c_str(), X_OK) == 0) return absolute(candidate);
  }
  return {};
}

std::string tool_identity(const std::filesystem::path& tool) {
  return fmt::format("{} {} {}\n", canonical(tool).string(), file_size(tool),
                     last_write_time(tool).time_since_epoch().count());
}

ToolResult run_tools(const std::vector<ToolCall>& calls, const std::filesystem::path& folder) {
  const std::filesystem::path log = folder / "tools.log";
  write_file(log, "");
  ToolResult result;
  std::vector<pid_t> children;
  for (const ToolCall& call : calls) {
    pid_t child = 0;
    if (const int error = spawn(call, folder, log, child)) {
      result = {false, fmt::format("cannot run {}: {}\n", call.front(), std::generic_category().message(error))};
      break;
    }
    children.push_back(child);
  }
  for (const pid_t child : children) result.succeeded = succeeds(child) && result.succeeded;
  result.output += read_text_file(log);
  return result;
}

}  // namespace systola
