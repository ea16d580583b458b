#include "arch/isa/identity.h"

#include <algorithm>
#include <vector>

#include "arch/int8/arithmetic.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

struct Field {
  const char* name;
  int bytes;
  int64_t value;
};

constexpr size_t kLengthField = 11;

/// In the order of their bytes. A new key goes at the end, and only for an architecture that has it, so that
/// bitstreams without it keep their identity.
std::vector<Field> fields_of(const Architecture& arch) {
  const bool is_int8 = arch.data_type == DataType::Int8;
  std::vector<Field> fields = {
      {"the mark", 1, kIdentityMark},
      {"the bits of data_type", 1, arch.format().bits},
      {"array_size", 1, arch.array_size},
      {"accumulator_bits (0 if stock)", 1, is_int8 ? int8::kAccumulatorBits : arch.accumulator_bits},
      {"local_depth", 3, arch.local_depth},
      {"accumulator_depth", 3, arch.accumulator_depth},
      {"the address bits of dram0_depth", 1, ceil_log2(arch.dram0_depth)},
      {"the address bits of dram1_depth", 1, ceil_log2(arch.dram1_depth)},
      {"simd_registers_depth", 1, is_int8 ? 0 : arch.simd_registers_depth},
      {"stride0_depth", 1, is_int8 ? 0 : arch.stride0_depth},
      {"stride1_depth", 1, is_int8 ? 0 : arch.stride1_depth},
      {"the bytes of further keys", 1, 0},
  };
  if (is_int8)
    fields.insert(fields.end(), {{"dram_ports", 1, arch.dram_ports}, {"dsp_generation", 1, arch.dsp_generation}});
  for (size_t i = kLengthField + 1; i < fields.size(); ++i) fields[kLengthField].value += fields[i].bytes;
  return fields;
}

}  // namespace

Bytes identity_of(const Architecture& arch) {
  Bytes bytes;
  for (const Field& field : fields_of(arch)) {
    for (int i = 0; i < field.bytes; ++i) bytes.push_back(static_cast<uint8_t>(field.value >> 8 * i));
  }
  return bytes;
}

std::string describe_identity_difference(const Bytes& found, const Architecture& wanted) {
  // A core that reads Identify's operands at other places answers with the wrong bytes, or with none.
  constexpr uint8_t kMostFurtherBytes = 48;
  const bool is_legible =
      found.size() >= kIdentityBytes && found[kIdentityBytes - 1] <= kMostFurtherBytes &&
      std::ranges::any_of(number_formats(), [&](const auto& type) { return type.bits == found[1]; });
  if (!is_legible) return "the fields of its instructions have other widths, so its memories have other depths";
  std::vector<std::string> differences;
  size_t next = 0;
  for (const Field& field : fields_of(wanted)) {
    int64_t value = 0;
    for (int i = 0; i < field.bytes && next < found.size(); ++i) value |= int64_t{found[next++]} << 8 * i;
    if (value == field.value) continue;
    differences.push_back(fmt::format("{}: {} in the bitstream, {} in the model", field.name, value, field.value));
  }
  return join(differences, "; ");
}

}  // namespace systola
