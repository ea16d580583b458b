#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"

namespace systola {

/// What shapes the hardware but not its programs.
struct RtlOptions {
  /// Of the DRAM ports and of the instruction stream: a power of two from 32 to 1024.
  int axi_width_bits = 64;
  /// Above 0, adds the sample stream, with `tlast` on every so many words.
  int sample_block_size = 0;
  /// The cycles that the decoder may stall before it raises its timeout flag, until a Configure sets another number.
  int decoder_timeout = 100;
  /// An illegal instruction stops the core. Otherwise an unknown one is skipped, as on Tensil's hardware.
  bool validate_instructions = true;
  /// Adds the status stream, which echoes decoded instructions.
  bool enable_status = false;
  /// Asks for local memory in UltraRAM.
  bool use_ultra_ram = false;

  bool operator==(const RtlOptions&) const = default;
};

struct RtlFile {
  std::string name;
  std::string text;
};

/// `top_<arch_name>`, with every character that a Verilog identifier cannot hold turned into `_`.
std::string top_module_name(std::string_view arch_name);

/// The core for one architecture, in an order that compiles: the packages (`*_pkg.sv`), the other `.sv` files, the
/// plain Verilog top, and last, except for the 8-bit core, `architecture_params.h` for Tensil's C driver. Refuses what
/// the hardware cannot do.
std::vector<RtlFile> rtl_files(const Architecture& arch, std::string_view arch_name, const RtlOptions& options);

/// Writes `rtl_files` into `folder`, which is made if need be, and gives their paths.
std::vector<std::filesystem::path> write_rtl(const Architecture& arch, std::string_view arch_name,
                                             const RtlOptions& options, const std::filesystem::path& folder);

/// The core's sizes and ports, as lines of text.
std::string rtl_summary(const Architecture& arch, const RtlOptions& options);

}  // namespace systola
