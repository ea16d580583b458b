#include "sim/harness/verilator/design.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <string_view>
#include <system_error>

#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

bool is_identifier_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

/// The modules that begin a line of `text` and have Tensil's ports.
std::vector<std::string> find_tops(std::string_view text) {
  constexpr std::string_view kKeyword = "module";
  std::vector<std::string> tops;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view start = trim(line);
    if (!start.starts_with(kKeyword) || start == kKeyword || is_identifier_letter(start[kKeyword.size()])) continue;
    const std::string_view named = trim(start.substr(kKeyword.size()));
    std::string_view body = text.substr(named.data() - text.data());
    body = body.substr(0, body.find("endmodule"));
    const auto mentions = [&](std::string_view port) { return body.find(port) != std::string_view::npos; };
    if (!mentions("instruction_tvalid") || !mentions("m_axi_dram0_awvalid")) continue;
    tops.emplace_back(named.begin(), std::ranges::find_if_not(named, is_identifier_letter));
  }
  return tops;
}

std::string choose_top(const std::vector<RtlFile>& sources, const std::filesystem::path& folder) {
  std::vector<std::string> tops;
  for (const RtlFile& source : sources) std::ranges::move(find_tops(source.text), std::back_inserter(tops));
  // A wrapper has the same port names as the module inside it.
  const auto is_named_top = [](const std::string& name) { return name.starts_with("top_"); };
  if (std::ranges::any_of(tops, is_named_top)) std::erase_if(tops, std::not_fn(is_named_top));
  if (tops.empty()) {
    refuse("no .v or .sv file in {} has a module with Tensil's ports. Name the folder that holds top_<arch>.v",
           escaped(folder.string()));
  }
  if (tops.size() > 1) {
    refuse("{} holds several cores ({}). Keep each in a folder of its own", escaped(folder.string()), join(tops, ", "));
  }
  return tops.front();
}

}  // namespace

VerilogDesign our_design(const Architecture& arch, const RtlOptions& options) {
  // One name for all, so that the cache does not depend on what the .tarch is called.
  constexpr std::string_view kName = "simulated";
  VerilogDesign design{.top = top_module_name(kName), .sources = rtl_files(arch, kName, options), .is_ours = true};
  std::erase_if(design.sources, [](const RtlFile& file) { return file.name.ends_with(".h"); });
  return design;
}

VerilogDesign read_design(const std::filesystem::path& folder) {
  std::error_code error;
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder, error), {});
  if (error) refuse("cannot read the folder of Verilog {}: {}", escaped(folder.string()), error.message());
  std::ranges::sort(paths);
  std::stable_partition(paths.begin(), paths.end(),
                        [](const auto& path) { return path.string().ends_with("_pkg.sv"); });
  VerilogDesign design;
  for (const std::filesystem::path& path : paths) {
    const std::string extension = extension_of(path);
    std::string name = path.filename().string();
    if (extension == ".vh" || extension == ".svh") design.headers.push_back({name, read_text_file(path)});
    if (extension != ".v" && extension != ".sv") continue;
    // Verilator would take a leading dash for an option, and expand a dollar.
    std::ranges::replace_if(
        name, [](char letter) { return letter != '.' && !is_identifier_letter(letter); }, '_');
    design.sources.push_back({fmt::format("{}_{}", design.sources.size(), name), read_text_file(path)});
  }
  design.top = choose_top(design.sources, folder);
  return design;
}

}  // namespace systola
