// Verilator's own makefiles fail in folders with spaces, and parse its headers again for each of many small files, so
// the compiler is called directly, on one file for each core.

#include "sim/harness/verilator/verilate.h"

#include <algorithm>
#include <thread>

#include "sim/harness/verilator/build_cache.h"
#include "sim/harness/verilator/shim.h"
#include "sim/harness/verilator/tools.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

/// For code that runs every cycle. Higher levels take far longer to build and are hardly faster.
constexpr const char* kFastOptimization = "-O1";
/// Less code than this is compiled sooner than one more process can read Verilator's headers.
constexpr uintmax_t kBytesPerJob = 2'000'000;

fs::path require_tool(std::initializer_list<const char*> names, const char* package) {
  for (const char* name : names) {
    if (const auto found = find_tool(name)) return *found;
  }
  refuse("simulating the RTL needs {}, which is not on the PATH. Install it (sudo apt install {}), or use the emulator",
         *names.begin(), package);
}

ToolCall operator+(ToolCall call, const ToolCall& more) {
  call.insert(call.end(), more.begin(), more.end());
  return call;
}

/// Verilator declares each port in its header as, for one, VL_IN8(&clock,0,0).
std::string pin_list(const fs::path& header) {
  const std::string text = read_text_file(header);
  std::string pins;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with("VL_IN") && !trim(line).starts_with("VL_OUT")) continue;
    const std::vector<std::string_view> fields = split(line.substr(line.find('&') + 1), ',');
    pins += fmt::format("PIN({}, {} + 1)\n", fields.at(0), fields.at(1));
  }
  return pins;
}

class Builder {
 public:
  Builder(const VerilogDesign& design, bool with_waveform)
      : design_(design),
        with_waveform_(with_waveform),
        verilator_(require_tool({"verilator"}, "verilator")),
        compiler_(require_tool({"g++", "c++", "clang++"}, "g++")) {}

  /// Everything that the library depends on.
  std::string recipe() const {
    std::string text = runtime_recipe() + join(verilator_call(), " ") + std::string(kShimSource);
    for (const auto* files : {&design_.sources, &design_.headers}) {
      for (const RtlFile& file : *files) text += fmt::format("\n{} {}\n{}", file.name, file.text.size(), file.text);
    }
    return text;
  }

  void build(const fs::path& folder) {
    for (const auto* files : {&design_.sources, &design_.headers}) {
      for (const RtlFile& file : *files) write_file(folder / file.name, file.text);
    }
    run({verilator_call()}, folder);
    includes_ = fs::path(trim(run({{verilator_, "--getenv", "VERILATOR_ROOT"}}, folder))) / "include";
    write_file(folder / "prelude.h", kShimPrelude);
    write_file(folder / "pins.inc", pin_list(folder / "generated/Vcore.h"));

    ToolCall link = {compiler_, "-shared", "-pthread", "-o", "core.so", runtime_object()};
    std::vector<ToolCall> compiles;
    for (const std::string& unit : translation_units(folder)) {
      const std::string name = fmt::format("unit{}", compiles.size());
      write_file(folder / (name + ".cpp"), unit);
      compiles.push_back(compile_call(name, compiles.empty() ? "-O0" : kFastOptimization));
      link.push_back(name + ".o");
    }
    run(compiles, folder);
    if (with_waveform_) link.emplace_back("-lz");
    run({link}, folder);
  }

 private:
  ToolCall verilator_call() const {
    ToolCall call = {verilator_, "--cc", "--prefix", "Vcore", "--Mdir", "generated", "--top-module", design_.top};
    call = call + ToolCall{"-DSYSTOLA_TRACE", "--assert", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style"};
    call = call + ToolCall{"-O3", "--x-assign", "fast", "--x-initial", "unique", "--no-decoration"};
    // The optimiser's time grows faster than a function's length.
    call = call + ToolCall{"--output-split", "10000", "--output-split-cfuncs", "1000"};
    if (with_waveform_) call = call + ToolCall{"--trace-fst", "--trace-structs"};
    for (const RtlFile& source : design_.sources) call.push_back(source.name);
    return call;
  }

  ToolCall compiler_flags() const {
    return {"-std=gnu++17",
            "-fPIC",
            "-fvisibility=hidden",
            "-fcf-protection=none",
            "-w",
            "-include",
            "prelude.h",
            "-Igenerated",
            with_waveform_ ? "-DVM_TRACE=1" : "-DVM_TRACE=0"};
  }

  ToolCall compile_call(const std::string& name, const char* optimization) const {
    return ToolCall{compiler_, optimization, "-I", includes_, "-I", includes_ / "vltstd", "-c", name + ".cpp"} +
           compiler_flags();
  }

  std::string runtime_recipe() const {
    return fmt::format("{}{}{} {}{}{}", tool_identity(verilator_), tool_identity(compiler_), kFastOptimization,
                       join(compiler_flags(), " "), kShimPrelude, kShimRuntime);
  }

  fs::path runtime_object() const {
    return cached_build("runtime.o", runtime_recipe(), [&](const fs::path& folder) {
      write_file(folder / "prelude.h", kShimPrelude);
      write_file(folder / "runtime.cpp", kShimRuntime);
      run({compile_call("runtime", kFastOptimization)}, folder);
    });
  }

  /// The first holds the code that runs only at the start; the others share the rest evenly.
  static std::vector<std::string> translation_units(const fs::path& folder) {
    const auto include = [](const fs::path& file) {
      return fmt::format("#include \"{}\"\n", file.filename().string());
    };
    std::vector<std::string> units = {"", std::string(kShimSource)};
    std::vector<fs::path> fast;
    uintmax_t total_bytes = 0;
    for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder / "generated"), {})) {
      if (file.extension() != ".cpp") continue;
      if (file.stem().string().ends_with("__Slow") || file.stem() == "Vcore__Syms") {
        units.front() += include(file);
      } else {
        fast.push_back(file);
        total_bytes += file_size(file);
      }
    }
    const uintmax_t cores = std::max(1U, std::thread::hardware_concurrency());
    const uintmax_t jobs = std::min(cores, total_bytes / kBytesPerJob + 1);
    units.resize(1 + jobs);
    uintmax_t placed_bytes = 0;
    for (const fs::path& file : fast) {
      units[1 + (placed_bytes + file_size(file) / 2) * jobs / (total_bytes + 1)] += include(file);
      placed_bytes += file_size(file);
    }
    return units;
  }

  std::string run(const std::vector<ToolCall>& calls, const fs::path& folder) const {
    constexpr size_t kShownBytes = 3000;
    const ToolResult result = run_tools(calls, folder);
    if (result.succeeded) return result.output;
    refuse("{} failed to build the simulator for {} in {}. It needs Verilator 5.006 or later{}.\n{}",
           calls.front().front(), design_.top, escaped(folder.string()),
           with_waveform_ ? ", and zlib's headers (zlib1g-dev) for waveforms" : "",
           result.output.substr(0, kShownBytes));
  }

  const VerilogDesign& design_;
  bool with_waveform_;
  fs::path verilator_;
  fs::path compiler_;
  fs::path includes_;
};

}  // namespace

fs::path verilate(const VerilogDesign& design, bool with_waveform,
                  const std::function<void(const std::string&)>& announce) {
  Builder builder(design, with_waveform);
  return cached_build("core.so", builder.recipe(), [&](const fs::path& folder) {
    if (announce) announce("Building the simulator with Verilator, once for this hardware");
    builder.build(folder);
  });
}

}  // namespace systola
