// Whatever we write, we read back the same.

#include <algorithm>
#include <cmath>
#include <limits>

#include "arch/architecture_file.h"
#include "arch/artifacts/metadata_file.h"
#include "arch/artifacts/model_file.h"
#include "arch/isa/encoding.h"
#include "runtime/io/csv.h"
#include "runtime/io/npy.h"
#include "support/error.h"
#include "tests/properties/property.h"

namespace systola {
namespace {

int any_int(int low, int high) { return static_cast<int>(any_between(low, high)); }

/// Every number of address bits is as likely as any other.
int64_t any_depth(int64_t least, int most_bits) {
  return any_between(least, int64_t{1} << any_choice(ceil_log2(least), most_bits));
}

const NumberFormat& any_format() { return number_formats()[any_choice(0, std::ssize(number_formats()) - 1)]; }

Architecture any_architecture() {
  const NumberFormat& format = any_format();
  const bool extended = format.bits <= 18 && any_bool();
  return {.data_type = format.type,
          .array_size = any_int(2, 64),
          .dram0_depth = any_depth(2, 32),
          .dram1_depth = any_depth(2, 32),
          .local_depth = static_cast<int>(any_depth(extended ? 1024 : 2, 20)),
          .accumulator_depth = static_cast<int>(any_depth(2, 18)),
          .simd_registers_depth = any_int(1, 16),
          .stride0_depth = any_int(1, 8),
          .stride1_depth = any_int(1, 8),
          .number_of_threads = any_int(1, 16),
          .thread_queue_depth = any_int(1, 1 << 16),
          .accumulator_bits = extended ? any_int(2 * format.bits, 48) : 0};
}

uint32_t any_bits(int bits) { return static_cast<uint32_t>(any_between(0, (int64_t{1} << bits) - 1)); }
uint8_t any_byte(int bits) { return static_cast<uint8_t>(any_bits(bits)); }

/// Each field that its opcode uses may take any value that fits.
Instruction any_instruction(const InstructionLayout& layout) {
  const Operand first{any_bits(layout.address0_bits), any_byte(layout.stride0_bits)};
  const Operand second{any_bits(layout.address1_bits), any_byte(layout.stride1_bits)};
  const auto opcode = static_cast<Opcode>(any_choice(0, 9) == 0 ? 15 : any_choice(0, 7));
  const uint8_t flags = any_byte(4);
  const int registers = layout.register_bits;
  switch (opcode) {
    case Opcode::NoOp: return {};
    case Opcode::Configure:
      return configure(static_cast<ConfigureRegister>(any_bits(4)),
                       any_bits(std::min(28, 8 * (layout.size_bytes() - 1) - 4)));
    case Opcode::Simd:
      return simd({static_cast<SimdOp>(any_bits(4)), any_byte(registers), any_byte(registers), any_byte(registers)},
                  flags, first.address, second.address);
    case Opcode::LoadWeights:
    case Opcode::LoadParameters:
      return {opcode, flags, {}, first, {}, 1 + any_bits(std::min(31, layout.address1_bits))};
    default: return {opcode, flags, {}, first, second, 1 + any_bits(layout.operand2_bits)};
  }
}

PROPERTY(Instructions, DecodeAsTheyWereEncoded) {
  const Architecture arch = any_architecture();
  const InstructionLayout layout(arch);
  const Program program = any_list(8, [&] { return any_instruction(layout); });
  const Bytes bytes = encode_program(program, arch);
  require(std::ssize(bytes) == std::ssize(program) * layout.size_bytes() && decode_program(bytes, arch) == program,
          [&] { return print_architecture(arch) + testing::PrintToString(bytes); });
}

PROPERTY(Tarch, ReadsBack) {
  const Architecture arch = any_architecture();
  const std::string text = print_architecture(arch);
  require(parse_architecture(text, "any.tarch") == arch, [&] { return std::string(text); });
}

int64_t any_address() { return any_between(0, int64_t{1} << 32); }
int64_t any_count() { return any_between(0, int64_t{1} << 53); }
Region any_region() { return {any_text(), any_address(), any_address()}; }

PROPERTY(Tmodel, ReadsBack) {
  const ModelFile file{any_text(),
                       any_text(),
                       any_address(),
                       any_list(2,
                                [] {
                                  return ConstantsEntry{any_text(), any_address(), any_address()};
                                }),
                       any_list(3, any_region),
                       any_list(3, any_region),
                       any_architecture(),
                       any_bool()};
  const std::string text = print_model_file(file);
  require(parse_model_file(text, "any.tmodel") == file, [&] { return std::string(text); });
}

Shape any_shape() {
  return any_list(4, [] { return any_between(1, 3); });
}

struct Element {
  ElementType type;
  int64_t least = 0;
  int64_t most = 0;
};

template <typename Integer>
Element integers(ElementType type) {
  constexpr int64_t kFar = int64_t{1} << 61;  // RapidCheck needs the width of a range to fit its type
  using Limits = std::numeric_limits<Integer>;
  return {type, std::max<int64_t>(Limits::min(), -kFar), static_cast<int64_t>(std::min<uint64_t>(Limits::max(), kFar))};
}

Element any_element() {
  using enum ElementType;
  const std::vector<Element> elements{{Float32},
                                      {Float16},
                                      {Float64},
                                      integers<bool>(Bool),
                                      integers<int8_t>(Int8),
                                      integers<uint8_t>(Uint8),
                                      integers<int16_t>(Int16),
                                      integers<uint16_t>(Uint16),
                                      integers<int32_t>(Int32),
                                      integers<uint32_t>(Uint32),
                                      integers<int64_t>(Int64),
                                      integers<uint64_t>(Uint64)};
  return elements[any_choice(0, std::ssize(elements) - 1)];
}

TensorType any_type() { return {any_text(), any_element().type, any_shape()}; }

Port any_port() { return {any_text(), any_shape(), any_int(0, 3), any_address(), any_list(3, any_float)}; }

RunStep any_step() {
  if (any_bool()) return HostStep{any_text()};
  return ProgramStep{any_list(2, any_port), any_list(2, any_port)};
}

PROPERTY(Tmeta, ReadsBack) {
  constexpr int kLargestInt = std::numeric_limits<int>::max();
  const auto any_layer = [] {
    return LayerInfo{any_text(), any_text(), any_count(), any_count(), any_count(), any_count()};
  };
  const auto any_range = [] { return LayerRange{any_int(0, kLargestInt), any_int(0, kLargestInt)}; };
  const MetadataFile file{{any_list(2, any_type),
                           any_list(2, any_type),
                           any_list(4, any_step),
                           any_list(2, any_layer),
                           any_list(4, any_range),
                           {32 << any_choice(0, 5), any_int(0, 10000)},
                           any_count(),
                           any_count(),
                           any_count(),
                           any_count()},
                          {{"model", any_bits(32)}, {"program", any_bits(32)}, {"constants", any_bits(32)}}};
  const std::string text = print_metadata(file);
  require(parse_metadata(text, "any.tmeta") == file, [&] { return std::string(text); });
}

/// Eleven bits at an exponent that a half float has, the subnormal one included.
float any_half() { return std::ldexp(static_cast<float>(any_between(-2047, 2047)), any_int(-24, 5)); }

PROPERTY(Npy, ReadsBack) {
  const Element element = any_element();
  Tensor tensor{element.type, any_shape()};
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_floating(element.type)) {
      tensor.floats.push_back(element.type == ElementType::Float16 ? any_half() : any_float());
    } else {
      tensor.integers.push_back(any_between(element.least, element.most));
    }
  }
  const Bytes bytes = encode_npy(tensor);
  require(parse_npy(bytes, "any.npy") == tensor, [&] { return testing::PrintToString(bytes); });
}

Scalar any_scalar(const NumberFormat& format) {
  if (format.is_float()) return format.from_real(any_float());
  const int64_t half = int64_t{1} << (format.bits - 1);
  return static_cast<Scalar>(any_between(-half, half - 1));
}

PROPERTY(Csv, ReadsBack) {
  const Architecture arch{any_format().type, any_int(2, 9)};
  std::vector<Scalar> vectors(any_between(1, 3) * arch.array_size);
  for (Scalar& value : vectors) value = any_scalar(arch.format());
  const std::string text = print_csv(vectors, arch);
  const auto is_same = [&](double read, Scalar written) { return read == arch.format().to_real(written); };
  require(std::ranges::equal(parse_csv(text, arch.array_size, "any.csv"), vectors, is_same),
          [&] { return std::string(text); });
}

PROPERTY(Scalars, SurviveStorageAndRealNumbers) {
  const NumberFormat& format = any_format();
  const std::vector<Scalar> values = any_list(8, [&] { return any_scalar(format); });
  const auto evidence = [&] { return std::string(format.name) + testing::PrintToString(values); };
  require(format.load(format.store(values)) == values, evidence);
  for (const Scalar value : values) require(format.from_real(format.to_real(value)) == value, evidence);
}

PROPERTY(Scalars, AreTheNearestToARealNumber) {
  const NumberFormat& format = any_format();
  const double real = format.largest() * static_cast<double>(any_between(-(1LL << 40), 1LL << 40)) * 0x1p-40;
  const auto distance = [&](Scalar value) { return std::abs(format.to_real(value) - real); };
  const Scalar nearest = format.from_real(real);
  const Scalar other = any_bool() || nearest == 0 ? any_scalar(format) : nearest + (nearest > 0 ? -1 : 1);
  require(!(distance(other) < distance(nearest)), [&] { return fmt::format("{} in {}", real, format.name); });
}

}  // namespace
}  // namespace systola
