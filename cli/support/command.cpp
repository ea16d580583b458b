#include "cli/support/command.h"

#include "support/escape.h"

namespace systola {

std::vector<CommandEntry>& registered_commands() {
  static std::vector<CommandEntry> commands;
  return commands;
}

void say_text(const std::string& text) { fmt::print("{}", escaped(text, "\n")); }

void warn(const std::string& message) { fmt::print(stderr, "warning: {}\n", escaped(message, "\n\t")); }

}  // namespace systola
