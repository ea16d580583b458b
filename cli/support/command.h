#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cli/support/options.h"

namespace systola {

/// A subcommand. Each has a file of its own in cli/, which ends with
///
///   const Registration<Emulate> kRegistration("emulate", "Run a compiled model on the emulator");
class Command {
 public:
  virtual ~Command() = default;

  /// Binds the command's options to its members.
  virtual void declare(Options& options) = 0;

  /// Gives the exit status: 0, or kExitMismatch. A refusal is an exception.
  virtual int run() = 0;
};

/// Exit statuses, as docs/commands.md lists them.
constexpr int kExitRefused = 1;
constexpr int kExitUsage = 2;
constexpr int kExitMismatch = 3;  ///< results differ by more than the tolerance
constexpr int kExitOutOfMemory = 4;
constexpr int kExitInternalError = 70;

struct CommandEntry {
  std::string name;
  std::string description;
  std::function<std::unique_ptr<Command>()> make;
};

std::vector<CommandEntry>& registered_commands();

template <typename T>
struct Registration {
  Registration(const char* name, const char* description) {
    registered_commands().push_back({name, description, [] { return std::make_unique<T>(); }});
  }
};

void say_text(const std::string& text);

/// Prints to standard output, and spells out every control character but the line feed. A path may hold one of those
/// too, so pass paths through `escaped`.
template <typename... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  say_text(fmt::format(format, std::forward<Args>(args)...));
}

/// Prints to standard error.
void warn(const std::string& message);

}  // namespace systola
