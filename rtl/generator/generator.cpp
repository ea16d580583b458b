#include "rtl/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>

#include "arch/architecture_file.h"
#include "arch/int8/instruction.h"
#include "arch/isa/encoding.h"
#include "arch/target.h"
#include "rtl/generator/config_package.h"
#include "rtl/generator/top_module.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

struct Source {
  const char* name;
  const char* text;
};

constexpr auto kCommonSources = std::to_array<Source>({
#include "common_sources.inc"
});

constexpr auto kInt8Sources = std::to_array<Source>({
#include "int8_sources.inc"
});

constexpr auto kCoreSources = std::to_array<Source>({
#include "core_sources.inc"
});

/// As much as a Configure can set.
constexpr int kLongestTimeoutCycles = (1 << 28) - 1;

void validate(const Architecture& arch, const RtlOptions& options) {
  validate_architecture(arch);
  validate_bus({.axi_width_bits = options.axi_width_bits});
  if (arch.format().is_float()) {
    refuse("there is no hardware for FLOAT32, which only compiles and emulates; choose a fixed-point data_type");
  }
  if (arch.number_of_threads > 1) {
    refuse(
        "number_of_threads is {}, but the hardware runs one thread, whose instructions it overlaps itself; set it to 1",
        arch.number_of_threads);
  }
  if (options.sample_block_size < 0) {
    refuse("the sample block size is {}; give a positive one, or 0 for no sample port", options.sample_block_size);
  }
  if (options.decoder_timeout < 0 || options.decoder_timeout > kLongestTimeoutCycles) {
    refuse("the decoder timeout is {}, but must be from 0 to {} cycles", options.decoder_timeout,
           kLongestTimeoutCycles);
  }
}

std::string driver_parameters(const Architecture& arch) {
  std::string text = "/* The architecture, for Tensil's C driver. Written by `systola rtl`. */\n#pragma once\n\n";
  const auto define = [&](std::string_view name, const auto& value) {
    text += fmt::format("#define TENSIL_ARCHITECTURE_{} {}\n", name, value);
  };
  define("DATA_TYPE", fmt::format("TENSIL_DATA_TYPE_{}", arch.format().name));
  define("ARRAY_SIZE", arch.array_size);
  define("DRAM0_DEPTH", arch.dram0_depth);
  define("DRAM1_DEPTH", arch.dram1_depth);
  define("LOCAL_DEPTH", arch.local_depth);
  define("ACCUMULATOR_DEPTH", arch.accumulator_depth);
  define("SIMD_REGISTERS_DEPTH", arch.simd_registers_depth);
  define("STRIDE0_DEPTH", arch.stride0_depth);
  define("STRIDE1_DEPTH", arch.stride1_depth);
  return text;
}

std::string describe_banks(int depth, int bank_depth, int vector_bits) {
  return fmt::format("{} vectors of {} bits in {}", with_commas(depth), with_commas(vector_bits),
                     counted(ceil_div(depth, bank_depth), "bank"));
}

std::string describe_dram(int64_t depth, const Architecture& arch) {
  return fmt::format("{} vectors, {} bytes", with_commas(depth), with_commas(depth * arch.vector_bytes()));
}

std::string describe_accumulators(const Target& target) {
  const int bits = target.array_size * target.types.accumulator.bits;
  if (!target.has(Capability::WindowEngine)) {
    return describe_banks(target.accumulator_depth, target.accumulator_bank_depth(), bits);
  }
  return fmt::format("{} vectors of {} bits for the array, and as many for the window engine",
                     with_commas(target.accumulator_depth), with_commas(bits));
}

using Rows = std::vector<std::vector<std::string>>;

Rows tensil_rows(const Architecture& arch) {
  const InstructionLayout layout(arch);
  return {{"SIMD registers", std::to_string(arch.simd_registers_depth)},
          {"Instruction", fmt::format("{} bytes, with operands of {}, {} and {}", layout.size_bytes(),
                                      layout.operand0_bytes(), layout.operand1_bytes(), layout.operand2_bytes())}};
}

Rows int8_rows(const Architecture& arch) {
  return {{"DRAM ports", std::to_string(arch.dram_ports)},
          {"DSPs", fmt::format("DSP48E{}, on a clock twice as fast", arch.dsp_generation)},
          {"Instruction", counted(int8::kInstructionBytes, "byte")}};
}

}  // namespace

std::string top_module_name(std::string_view arch_name) {
  std::string name = "top_";
  for (const char c : arch_name) {
    const bool is_legal = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (!is_utf8_continuation(c)) name += is_legal ? c : '_';
  }
  return name;
}

std::vector<RtlFile> rtl_files(const Architecture& arch, std::string_view arch_name, const RtlOptions& options) {
  validate(arch, options);
  const std::string top = top_module_name(arch_name);
  const bool is_int8 = Target(arch).has(Capability::Digits);
  std::vector<RtlFile> files = {
      {"systola_config_pkg.sv", (is_int8 ? int8_config_package : config_package)(arch, options)}};
  using Sources = std::span<const Source>;
  for (const Sources sources : {Sources(kCommonSources), is_int8 ? Sources(kInt8Sources) : Sources(kCoreSources)}) {
    for (const Source& source : sources) files.push_back({source.name, source.text});
  }
  std::stable_partition(files.begin(), files.end(), [](const RtlFile& file) { return file.name.ends_with("_pkg.sv"); });
  files.push_back({top + ".v", top_module(top, arch, options)});
  if (!is_int8) files.push_back({"architecture_params.h", driver_parameters(arch)});
  return files;
}

std::vector<std::filesystem::path> write_rtl(const Architecture& arch, std::string_view arch_name,
                                             const RtlOptions& options, const std::filesystem::path& folder) {
  FileSet set;
  std::vector<std::filesystem::path> paths;
  for (const RtlFile& file : rtl_files(arch, arch_name, options))
    set.add(paths.emplace_back(folder / file.name), file.text);
  set.commit();
  return paths;
}

std::string rtl_summary(const Architecture& arch, const RtlOptions& options) {
  validate(arch, options);
  const int size = arch.array_size;
  const Target target(arch);
  const bool is_int8 = target.has(Capability::Digits);
  const int local_bank_depth = is_int8 ? arch.local_depth / int8::kLocalBanks : arch.local_bank_depth();
  const std::string samples =
      options.sample_block_size > 0 ? "blocks of " + counted(options.sample_block_size, "word") : "none";
  Rows rows = {{"Core", target.family_name()},
               {"Array", fmt::format("{0} x {0} of {1}", size, arch.format().name)},
               {"Local memory", describe_banks(arch.local_depth, local_bank_depth, size * arch.format().bits) +
                                    (options.use_ultra_ram ? " of UltraRAM" : "")},
               {"Accumulators", describe_accumulators(target)},
               {"DRAM0", describe_dram(arch.dram0_depth, arch)},
               {"DRAM1", describe_dram(arch.dram1_depth, arch)}};
  std::ranges::move(is_int8 ? int8_rows(arch) : tensil_rows(arch), std::back_inserter(rows));
  rows.insert(rows.end(), {{"Illegal instructions", options.validate_instructions ? "stop the core" : "are skipped"},
                           {"AXI width", fmt::format("{} bits", options.axi_width_bits)},
                           {"Status port", options.enable_status ? "yes" : "none"},
                           {"Sample port", samples}});
  return print_table(rows, 2);
}

}  // namespace systola
