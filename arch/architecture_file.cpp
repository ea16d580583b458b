#include "arch/architecture_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "arch/boards.h"
#include "arch/int8/arithmetic.h"
#include "arch/int8/fields.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr int64_t kLargestFileBytes = 1 << 20;
constexpr int kWidestExtendedScalar = 18;
constexpr int kWidestAccumulator = 48;
constexpr int kShallowestExtendedLocal = 1024;
constexpr int kLongestLatencyCycles = 10000;

struct Preset {
  std::string_view name;
  std::string_view text;
};

constexpr auto kPresets = std::to_array<Preset>({
#include "presets.inc"
});

struct Key {
  const char* name;
  int64_t low;
  int64_t high;
  bool required = true;
};

/// Calls `visit(key, field)` for each whole-number key of an 8-bit core.
template <typename Arch, typename Visit>
void for_each_int8_key(Arch& arch, Visit visit) {
  visit(Key{"array_size", 8, 64}, arch.array_size);
  visit(Key{"dram0_depth", 1024, int64_t{1} << 32}, arch.dram0_depth);
  visit(Key{"dram1_depth", 1024, int64_t{1} << 32}, arch.dram1_depth);
  visit(Key{"local_depth", 4096, 1 << int8::kLocalAddressBits}, arch.local_depth);
  visit(Key{"accumulator_depth", 64, 1 << int8::kAccumulatorAddressBits}, arch.accumulator_depth);
  visit(Key{"dram_ports", 1, 4}, arch.dram_ports);
  visit(Key{"dsp_generation", 1, 2}, arch.dsp_generation);
}

/// The same for any architecture. Those of a stock one come in the order of Tensil's files.
template <typename Arch, typename Visit>
void for_each_key(Arch& arch, Visit visit) {
  if (arch.data_type == DataType::Int8) return for_each_int8_key(arch, visit);
  visit(Key{"array_size", 2, 64}, arch.array_size);
  visit(Key{"dram0_depth", 2, int64_t{1} << 32}, arch.dram0_depth);
  visit(Key{"dram1_depth", 2, int64_t{1} << 32}, arch.dram1_depth);
  visit(Key{"local_depth", 2, 1 << 20}, arch.local_depth);
  visit(Key{"accumulator_depth", 2, 1 << 18}, arch.accumulator_depth);
  visit(Key{"simd_registers_depth", 1, 16}, arch.simd_registers_depth);
  visit(Key{"stride0_depth", 1, 8}, arch.stride0_depth);
  visit(Key{"stride1_depth", 1, 8}, arch.stride1_depth);
  // Files from before Tensil had threads lack these two.
  visit(Key{"number_of_threads", 1, 16, false}, arch.number_of_threads);
  visit(Key{"thread_queue_depth", 1, 1 << 16, false}, arch.thread_queue_depth);
}

DataType data_type_from_json(const JsonValue& value) {
  const std::string spelt = value.text();
  std::vector<std::string> names;
  std::vector<NumberFormat> formats(number_formats().begin(), number_formats().end());
  formats.push_back(format_of(DataType::Int8));
  for (const NumberFormat& format : formats) {
    if (to_lower(trim(spelt)) == to_lower(format.name)) return format.type;
    names.emplace_back(format.name);
  }
  value.reject(fmt::format("is \"{}\", but must be one of {}", printable(spelt), join(names, ", ")));
}

void validate_extension(const Architecture& arch) {
  const NumberFormat& format = arch.format();
  if (format.bits > kWidestExtendedScalar) {
    refuse(
        "an extended architecture takes data types of up to {} bits, and {} has {}; choose a narrower data_type, or "
        "remove accumulator_bits",
        kWidestExtendedScalar, format.name, format.bits);
  }
  if (arch.accumulator_bits < 2 * format.bits || arch.accumulator_bits > kWidestAccumulator) {
    refuse("accumulator_bits is {}, but with {} it must be from {} to {}", arch.accumulator_bits, format.name,
           2 * format.bits, kWidestAccumulator);
  }
  if (arch.local_depth < kShallowestExtendedLocal) {
    refuse("local_depth is {}, but an extended architecture needs at least {}; raise it, or remove accumulator_bits",
           arch.local_depth, kShallowestExtendedLocal);
  }
}

void validate_int8(const Architecture& arch) {
  if (arch.is_extended()) refuse("an INT8 architecture has accumulators of a fixed width; remove accumulator_bits");
  const auto check_multiple = [](const char* name, int value, int unit) {
    if (value % unit != 0) refuse("{} is {}, but with INT8 it must be a multiple of {}", name, value, unit);
  };
  check_multiple("array_size", arch.array_size, int8::kEntryBytes);
  check_multiple("local_depth", arch.local_depth, int8::kLocalBanks);
}

std::vector<std::string> keys_of(DataType type) {
  std::vector<std::string> names = {"data_type"};
  const Architecture arch{type};
  for_each_key(arch, [&](const Key& key, int64_t) { names.emplace_back(key.name); });
  if (type != DataType::Int8) names.emplace_back("accumulator_bits");
  return names;
}

/// People change a file's data_type to get the other core, so a key of that one gets a message of its own.
void check_keys(const JsonValue& object, DataType type) {
  const bool is_int8 = type == DataType::Int8;
  const std::vector<std::string> known = keys_of(type);
  for (const std::string& key : keys_of(is_int8 ? DataType::Fp16Bp8 : DataType::Int8)) {
    if (!object.has(key) || std::ranges::find(known, key) != known.end()) continue;
    object.reject(fmt::format("has the key \"{}\", which {} a data_type of INT8; start from a copy of {}.tarch", key,
                              is_int8 ? "does not go with" : "needs", is_int8 ? "pynqz1_int8" : "pynqz1"));
  }
  object.allow_only(known);
}

/// What the keys must satisfy together.
void validate_family(const Architecture& arch) {
  if (arch.data_type == DataType::Int8) return validate_int8(arch);
  if (arch.is_extended()) validate_extension(arch);
}

}  // namespace

void validate_architecture(const Architecture& arch) {
  for_each_key(arch, [](const Key& key, int64_t value) {
    if (value >= key.low && value <= key.high) return;
    refuse("{} is {}, but must be a whole number from {} to {}", key.name, value, key.low, key.high);
  });
  validate_family(arch);
}

void validate_bus(const Bus& bus) {
  const int width = bus.axi_width_bits;
  if (width < 32 || width > 1024 || !std::has_single_bit(static_cast<unsigned>(width))) {
    refuse("the AXI width is {}, but must be 32, 64, 128, 256, 512 or 1024 bits", width);
  }
  if (bus.dram_latency_cycles < 0 || bus.dram_latency_cycles > kLongestLatencyCycles) {
    refuse("the DRAM latency is {}, but must be from 0 to {} cycles", bus.dram_latency_cycles, kLongestLatencyCycles);
  }
  if (bus.board != nullptr) check_clock(*bus.board, bus.clock_mhz);
}

Architecture architecture_from_json(const JsonValue& object) {
  Architecture arch;
  if (object.has("data_type")) arch.data_type = data_type_from_json(object["data_type"]);
  check_keys(object, arch.data_type);

  arch.data_type = data_type_from_json(object["data_type"]);
  for_each_key(arch, [&]<typename Field>(const Key& key, Field& field) {
    if (key.required || object.has(key.name)) field = static_cast<Field>(object[key.name].integer(key.low, key.high));
  });
  if (object.has("accumulator_bits")) {
    arch.accumulator_bits = static_cast<int>(object["accumulator_bits"].integer(16, kWidestAccumulator));
  }
  try {
    validate_family(arch);
  } catch (const UserError& error) {
    object.reject(fmt::format("is inconsistent: {}", error.what()));
  }
  return arch;
}

Architecture parse_architecture(std::string_view text, const std::string& origin) {
  const JsonValue root = JsonValue::parse(text, origin);
  if (root.has("prog")) root.reject("is a compiled model; name the .tarch that describes the hardware");
  return architecture_from_json(root);
}

Architecture read_architecture(const std::filesystem::path& path) {
  std::error_code error;
  const bool is_file = std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error);
  // A missing "pynqz1.tarch" is not the preset: its owner may have edited it.
  if (is_file || path.has_parent_path() || path.has_extension()) {
    return parse_architecture(read_text_file(path, kLargestFileBytes), escaped(path.string()));
  }
  if (const std::optional<Architecture> preset = find_preset(path.string())) return *preset;
  refuse("\"{}\" is neither a .tarch file nor a preset; the presets are {}", escaped(path.string()),
         join(preset_names(), ", "));
}

std::string print_architecture(const Architecture& arch) {
  std::string text = fmt::format("{{\n  \"data_type\": \"{}\"", arch.format().name);
  const auto add = [&](const char* name, int64_t value) { text += fmt::format(",\n  \"{}\": {}", name, value); };
  for_each_key(arch, [&](const Key& key, int64_t value) { add(key.name, value); });
  if (arch.is_extended()) add("accumulator_bits", arch.accumulator_bits);
  return text + "\n}\n";
}

std::string architecture_name(const std::filesystem::path& path) {
  const std::string file_name = path.filename().string();
  return file_name.substr(0, file_name.find('.'));
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  names.reserve(kPresets.size());
  for (const Preset& preset : kPresets) names.emplace_back(preset.name);
  return names;
}

std::optional<Architecture> find_preset(std::string_view name) {
  for (const Preset& preset : kPresets) {
    if (preset.name == name) return parse_architecture(preset.text, std::string(name));
  }
  return std::nullopt;
}

}  // namespace systola
