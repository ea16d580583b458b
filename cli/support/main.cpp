#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>
#include <system_error>

#include "cli/support/command.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola {
namespace {

/// The command line is at fault, and not what it names.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string suggestion(const std::string& word, const std::vector<std::string>& known) {
  const std::optional<std::string> meant = closest_match(word, known);
  return meant ? fmt::format("; did you mean {}?", *meant) : "";
}

void print_commands(std::FILE* stream, const std::string& program) {
  std::vector<CommandEntry> commands = registered_commands();
  std::ranges::sort(commands, {}, &CommandEntry::name);
  fmt::print(stream, "Systola compiles ONNX models for a systolic array, and runs them.\n");
  fmt::print(stream, "Usage: {} COMMAND [OPTIONS]\n\nCommands:\n", program);
  for (const CommandEntry& entry : commands) fmt::print(stream, "  {:<13}{}\n", entry.name, entry.description);
  fmt::print(stream, "\n`{0} COMMAND --help` lists a command's options; `{0} --version` gives the version.\n", program);
}

const CommandEntry& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : registered_commands()) {
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  std::ranges::sort(names);
  throw UsageError(fmt::format("\"{}\" is not among the commands ({}){}", printable(name), join(names, ", "),
                               suggestion(name, names)));
}

void add_to_parser(CLI::App& parser, const Option& option) {
  const auto set = [&option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) option.set(value);
    } catch (const UserError& error) {
      throw UsageError(fmt::format("{}: {}", split(option.names, ',').back(), error.what()));
    }
    return true;
  };
  CLI::Option* added = parser.add_option(option.names, set, option.help + (option.is_required ? " (required)" : ""));
  const std::string booleans = option.third_word.empty() ? "[true|false]" : "[true|" + option.third_word + "|false]";
  added->option_text(option.placeholder.empty() ? booleans : option.placeholder);
  if (option.placeholder.empty()) added->expected(0, 1);
  if (option.repeats) added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

/// Before missing options, since a misspelt one is the likelier cause.
void reject_extras(const CLI::App& parser) {
  const std::vector<std::string> extras = parser.remaining();
  if (extras.empty()) return;
  std::vector<std::string> known;
  for (const CLI::Option* option : parser.get_options()) known.push_back(option->get_name());
  const std::string word = extras[0].substr(0, extras[0].find('='));
  if (word.starts_with('-')) {
    throw UsageError(fmt::format("there is no option {}{}", printable(word), suggestion(word, known)));
  }
  throw UsageError(fmt::format("\"{}\" follows no option that takes it; separate the items of a list with commas alone",
                               printable(extras[0])));
}

/// False if the user only asked for help.
bool parse(const CommandEntry& entry, const Options& options, std::span<const std::string> arguments) {
  CLI::App parser(entry.description, options.program_name() + " " + entry.name);
  parser.allow_extras();
  parser.get_formatter()->column_width(42);
  for (const Option& option : options.list()) add_to_parser(parser, option);
  try {
    parser.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  reject_extras(parser);
  for (const Option& option : options.list()) {
    const std::string name(split(option.names, ',').back());
    if (option.is_required && parser.count(name) == 0) throw UsageError(fmt::format("{} is required", name));
  }
  return true;
}

int dispatch(const std::vector<std::string>& arguments) {
  const std::string program = arguments.empty() ? "systola" : std::filesystem::path(arguments[0]).filename().string();
  if (arguments.size() < 2) {
    print_commands(stderr, program);
    return kExitUsage;
  }
  if (arguments[1] == "--help" || arguments[1] == "-h" || arguments[1] == "help") {
    print_commands(stdout, program);
    return 0;
  }
  if (arguments[1] == "--version") {
    fmt::print("systola {}\n", SYSTOLA_VERSION);
    return 0;
  }
  const CommandEntry& entry = find_command(arguments[1]);
  const std::unique_ptr<Command> command = entry.make();
  Options options(program);
  command->declare(options);
  try {
    if (!parse(entry, options, std::span(arguments).subspan(2))) return 0;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}\n`{} {} --help` lists the options.", error.what(), program, entry.name));
  }
  return command->run();
}

/// Where the scripts had to unpack Verilator and the compiler for want of root, they are not on the user's PATH.
void find_tools_in(std::string_view folder) {
  const char* path = std::getenv("PATH");
  if (!folder.empty()) setenv("PATH", fmt::format("{}:{}", folder, path != nullptr ? path : "/usr/bin").c_str(), 1);
}

/// Allocates nothing, since memory may be what ran out.
int fail(int status, const char* kind, const char* message, const char* advice = "") {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %s%s\n", kind, message, advice);
  return status;
}

/// Messages quote paths and the output of tools.
std::string message_of(const std::exception& error) { return escaped(error.what(), "\n\t"); }

}  // namespace
}  // namespace systola

int main(int argc, char** argv) {
  using systola::fail;
  // A file-size limit then fails a write, as a full disk does, and does not kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    systola::find_tools_in(SYSTOLA_TOOL_PATH);
    const int status = systola::dispatch({argv, argv + argc});
    return std::fflush(stdout) == 0 ? status : fail(systola::kExitRefused, "error", "cannot write to standard output");
  } catch (const systola::UsageError& error) {
    return fail(systola::kExitUsage, "error", systola::message_of(error).c_str());
  } catch (const systola::UserError& error) {
    return fail(systola::kExitRefused, "error", systola::message_of(error).c_str());
  } catch (const std::system_error& error) {
    return fail(systola::kExitRefused, "error", systola::message_of(error).c_str());
  } catch (const std::bad_alloc&) {
    return fail(systola::kExitOutOfMemory, "error", "out of memory; allow more, or use a smaller model or fewer runs");
  } catch (const std::exception& error) {
    return fail(systola::kExitInternalError, "internal error", systola::message_of(error).c_str(),
                "\nThis is a fault in Systola, not in your input. Please report it, with the command and its files.");
  }
}
