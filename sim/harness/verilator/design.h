#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rtl/generator.h"

namespace systola {

/// Verilog with Tensil's ports on its top.
struct VerilogDesign {
  std::string top;
  std::vector<RtlFile> sources;  ///< in an order that compiles
  std::vector<RtlFile> headers;
  bool is_ours = false;
};

VerilogDesign our_design(const Architecture& arch, const RtlOptions& options);

/// The .v and .sv files of a folder. Refuses one without exactly one such top.
VerilogDesign read_design(const std::filesystem::path& folder);

}  // namespace systola
