#include "runtime/io/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "graph/element_storage.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/half.h"
#include "support/text.h"

namespace systola {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
constexpr size_t kMostAxes = 64;
constexpr ElementStorage kLongDouble = {ElementType::Float64, 'f', sizeof(long double)};

struct Header {
  ElementStorage storage{};
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  size_t data_offset = 0;
};

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view value_after(std::string_view dictionary, std::string_view key, const std::string& origin) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) refuse("{} is damaged: its header lacks '{}'; save it again", origin, key);
  return trim(dictionary.substr(colon + 1));
}

void parse_type(std::string_view value, Header& header, const std::string& origin) {
  const std::string_view type = value.empty() ? value : value.substr(1, value.find(value[0], 1) - 1);
  const size_t kind_at = std::min(type.find_first_not_of("<>|="), type.size());
  header.big_endian = type.starts_with('>');
  const auto is = [&](const ElementStorage& storage) {
    return type.substr(kind_at) == fmt::format("{}{}", storage.kind, storage.size_bytes);
  };
  const auto* found = std::ranges::find_if(kElementStorages, is);
  if (found == kElementStorages.end() && !is(kLongDouble)) {
    refuse("{} holds elements of type '{}', which are not real numbers; save array.astype(numpy.float32)", origin,
           value.starts_with('[') ? "record" : printable(type, 20));
  }
  header.storage = found == kElementStorages.end() ? kLongDouble : *found;
}

Shape parse_shape(std::string_view value, const std::string& origin) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) refuse("{} is damaged: it has no shape", origin);
  Shape shape;
  for (std::string_view piece : split(value.substr(1, end - 1), ',')) {
    if (piece.ends_with('L')) piece.remove_suffix(1);  // Python 2
    if (trim(piece).empty()) continue;
    const std::optional<int64_t> size = parse_integer(piece);
    if (!size || *size < 0 || shape.size() == kMostAxes) {
      refuse("{} is damaged: {} is no shape", origin, printable(value.substr(0, end + 1)));
    }
    shape.push_back(*size);
  }
  return shape;
}

Header parse_header(std::string_view file, const std::string& origin) {
  if (file.starts_with("PK"))
    refuse("{} is a .npz archive, and one array is needed here; save it with numpy.save", origin);
  if (!file.starts_with(kMagic)) refuse("{} is not a .npy file; write it with numpy.save", origin);
  if (file.size() < 12) refuse("{} is truncated: it ends inside its header; save it again", origin);
  const int version = static_cast<uint8_t>(file[6]);
  if (version < 1 || version > 3) refuse("{} has .npy version {}; versions 1 to 3 are read", origin, version);

  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  if (length > file.size() - start) refuse("{} is truncated: it ends inside its header; save it again", origin);
  const std::string_view dictionary = file.substr(start, length);
  Header header;
  parse_type(value_after(dictionary, "descr", origin), header, origin);
  header.fortran_order = value_after(dictionary, "fortran_order", origin).starts_with("True");
  header.shape = parse_shape(value_after(dictionary, "shape", origin), origin);
  header.data_offset = start + length;
  return header;
}

void check_length(const Header& header, size_t data_bytes, const std::string& origin) {
  double needed = header.storage.size_bytes;
  for (const int64_t size : header.shape) needed *= static_cast<double>(size);
  if (std::ranges::find(header.shape, 0) != header.shape.end()) {
    refuse("{} is empty: its shape is {}", origin, to_string(header.shape));
  }
  if (needed == static_cast<double>(data_bytes)) return;
  refuse("{} is {}: shape {} takes {:.0f} bytes, and it has {}; save one array to it again", origin,
         needed > static_cast<double>(data_bytes) ? "truncated" : "too long", to_string(header.shape), needed,
         data_bytes);
}

using RawElement = std::array<uint8_t, 16>;

template <typename T>
T as(const RawElement& raw) {
  T value;
  std::memcpy(&value, raw.data(), sizeof value);
  return value;
}

float to_real(const RawElement& raw, int size_bytes) {
  switch (size_bytes) {
    case 2: return half_to_float(as<uint16_t>(raw));
    case 4: return as<float>(raw);
    case 8: return static_cast<float>(as<double>(raw));
    default: return static_cast<float>(as<long double>(raw));
  }
}

int64_t to_integer(const RawElement& raw, const ElementStorage& storage, const std::string& origin) {
  const auto bits = as<int64_t>(raw);
  if (storage.kind == 'i') return sign_extend(bits, 8 * storage.size_bytes);
  if (bits < 0) refuse("{} holds {}, beyond the largest integer that is read, 2^63 - 1", origin, as<uint64_t>(raw));
  return storage.kind == 'b' ? std::min<int64_t>(bits, 1) : bits;
}

/// Where the element at a row-major index lies in a column-major array.
int64_t fortran_index(int64_t index, const Shape& shape) {
  int64_t position = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    position = position * *size + index % *size;
    index /= *size;
  }
  return position;
}

uint64_t element_bits(const Tensor& tensor, int64_t index) {
  switch (tensor.element) {
    case ElementType::Float16: return float_to_half(tensor.floats[index]);
    case ElementType::Float32: return std::bit_cast<uint32_t>(tensor.floats[index]);
    case ElementType::Float64: return std::bit_cast<uint64_t>(double{tensor.floats[index]});
    default: return tensor.integers[index];
  }
}

}  // namespace

Tensor parse_npy(std::span<const uint8_t> bytes, const std::string& origin) {
  const Header header = parse_header(text_of(bytes), origin);
  const std::span<const uint8_t> data = bytes.subspan(header.data_offset);
  check_length(header, data.size(), origin);

  Tensor tensor{header.storage.type, header.shape};
  const int64_t count = tensor.size();
  const int size = header.storage.size_bytes;
  const bool floating = is_floating(tensor.element);
  tensor.floats.resize(floating ? count : 0);
  tensor.integers.resize(floating ? 0 : count);
  // A picture comes this way for every run from Python.
  if (!header.big_endian && !header.fortran_order) {
    if (tensor.element == ElementType::Float32) std::memcpy(tensor.floats.data(), data.data(), data.size());
    if (tensor.element == ElementType::Uint8) std::ranges::copy(data, tensor.integers.begin());
    if (tensor.element == ElementType::Float32 || tensor.element == ElementType::Uint8) return tensor;
  }
  for (int64_t i = 0; i < count; ++i) {
    RawElement raw{};
    std::memcpy(raw.data(), &data[(header.fortran_order ? fortran_index(i, header.shape) : i) * size], size);
    if (header.big_endian) std::ranges::reverse(std::span(raw).first(size));
    if (floating) {
      tensor.floats[i] = to_real(raw, size);
    } else {
      tensor.integers[i] = to_integer(raw, header.storage, origin);
    }
  }
  return tensor;
}

Tensor read_npy(const std::filesystem::path& path) { return parse_npy(read_file(path), escaped(path.string())); }

bool holds_numbers(std::span<const uint8_t> bytes, const std::string& origin) {
  try {
    return std::ranges::count(parse_header(text_of(bytes), origin).shape, 0) == 0;
  } catch (const UserError&) {
    return false;
  }
}

Tensor read_npy_or_empty(const std::filesystem::path& path) {
  const Bytes bytes = read_file(path);
  const Header header = parse_header(text_of(bytes), escaped(path.string()));
  return std::ranges::count(header.shape, 0) > 0 ? Tensor{.shape = {0}} : parse_npy(bytes, escaped(path.string()));
}

Bytes encode_npy(const Tensor& tensor) {
  const ElementStorage& storage = storage_of(tensor.element);
  std::string sizes;
  for (const int64_t size : tensor.shape) sizes += fmt::format("{},", size);
  std::string dictionary = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                       storage.size_bytes == 1 ? '|' : '<', storage.kind, storage.size_bytes, sizes);
  const size_t prefix = kMagic.size() + 4;
  dictionary.resize(round_up(prefix + dictionary.size() + 1, kHeaderAlignment) - prefix, ' ');
  dictionary.back() = '\n';
  const std::string header = std::string(kMagic) + '\1' + '\0' + static_cast<char>(dictionary.size() & 0xff) +
                             static_cast<char>(dictionary.size() >> 8) + dictionary;

  const int64_t count = tensor.size();
  Bytes bytes(header.size() + count * storage.size_bytes);
  std::ranges::copy(header, bytes.begin());
  if (tensor.element == ElementType::Float32 && count > 0) {
    std::memcpy(&bytes[header.size()], tensor.floats.data(), count * sizeof(float));
    return bytes;
  }
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = element_bits(tensor, i);
    std::memcpy(&bytes[header.size() + i * storage.size_bytes], &bits, storage.size_bytes);
  }
  return bytes;
}

}  // namespace systola
