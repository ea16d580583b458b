#include "compiler/onnx/weights.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>

#include "compiler/onnx/foreign_files.h"
#include "compiler/onnx/source.h"
#include "graph/shapes.h"
#include "support/error.h"
#include "support/half.h"
#include "support/integers.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

namespace fs = std::filesystem;
using Proto = onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX stores raw data little-endian");

constexpr int64_t kMaxSparseElements = int64_t{1} << 27;

float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

int64_t from_uint64(uint64_t value) {
  if (value > INT64_MAX) refuse("it holds {}, and integers end at {}", value, INT64_MAX);
  return static_cast<int64_t>(value);
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path inside = path.lexically_relative(folder);
  return !folder.empty() && !inside.empty() && *inside.begin() != "..";
}

/// Symbolic links are followed first, so that none leads out of the folder, except to where the model's own does.
fs::path confined_path(const std::string& location, const ModelFolder& folder) {
  if (!folder) refuse("its data is in the file '{}'; compile the model from its own file", printable(location));
  std::error_code error;
  const fs::path root = fs::canonical(folder->own, error);
  fs::path path = fs::weakly_canonical(root / location, error);
  const bool is_blob = lies_in((root / location).lexically_normal(), root) && lies_in(path, folder->blobs);
  if (error || !(lies_in(path, root) || is_blob) || fs::path(location).is_absolute() ||
      location.find('\0') != std::string::npos) {
    refuse("its data is in '{}', outside the model's folder; external weights must lie beside the model, or below",
           printable(location));
  }
  if (!fs::is_regular_file(path, error)) {
    refuse("its data is in '{}', which is missing; copy that file beside the model", printable(location));
  }
  return path;
}

std::string read_external(const Proto& proto, const ModelFolder& folder, int64_t size_bytes) {
  std::map<std::string, std::string> keys = {{"offset", "0"}, {"length", std::to_string(size_bytes)}};
  for (const auto& entry : proto.external_data()) keys[entry.key()] = entry.value();
  const int64_t offset = parse_integer(keys["offset"]).value_or(-1);
  if (offset < 0 || parse_integer(keys["length"]) != size_bytes) {
    refuse("its external data has offset {} and length {}, but its shape takes {} bytes", printable(keys["offset"]),
           printable(keys["length"]), size_bytes);
  }
  const fs::path path = confined_path(keys["location"], folder);
  refuse_if_lfs_pointer(read_head(path), printable(keys["location"]));
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t file_bytes = file.tellg();
  if (file_bytes - size_bytes < offset) {
    refuse("it needs {} bytes from offset {} of '{}', which has only {}; copy or download that file again", size_bytes,
           offset, printable(keys["location"]), file_bytes);
  }
  std::string bytes(size_bytes, '\0');
  if (!file.seekg(offset).read(bytes.data(), size_bytes)) refuse("'{}' cannot be read", printable(keys["location"]));
  return bytes;
}

/// Reads a tensor's values from whichever of its three places holds them.
class ValueReader {
 public:
  ValueReader(const Proto& proto, const ModelFolder& folder, int64_t count)
      : proto_(proto), folder_(folder), count_(count) {}

  /// `Stored` is the element in raw data, and `field` the list that holds the elements otherwise.
  template <typename Stored, typename Field, typename Convert = std::identity>
  void read(const Field& field, auto& values, const Convert& convert = {}) const {
    const int64_t size_bytes = count_ * int64_t{sizeof(Stored)};
    if (proto_.data_location() == Proto::EXTERNAL) {
      unpack<Stored>(read_external(proto_, folder_, size_bytes), values, convert);
    } else if (!proto_.raw_data().empty()) {
      expect_size(std::ssize(proto_.raw_data()), size_bytes, "bytes");
      unpack<Stored>(proto_.raw_data(), values, convert);
    } else {
      expect_size(field.size(), count_, "values");
      values.resize(count_);
      std::transform(field.begin(), field.end(), values.begin(),
                     [&](auto v) { return convert(static_cast<Stored>(v)); });
    }
  }

 private:
  static void expect_size(int64_t found, int64_t wanted, std::string_view unit) {
    if (found != wanted) refuse("it holds {} {}, but its shape takes {}; export the model again", found, unit, wanted);
  }

  template <typename Stored, typename Value, typename Convert>
  void unpack(std::string_view bytes, std::vector<Value>& values, const Convert& convert) const {
    values.resize(count_);
    const char* next = bytes.data();
    for (Value& value : values) {
      Stored stored;
      std::memcpy(&stored, next, sizeof stored);
      next += sizeof stored;
      value = static_cast<Value>(convert(stored));
    }
  }

  const Proto& proto_;
  const ModelFolder& folder_;
  int64_t count_;
};

void read_packed_values(const Proto& proto, const ModelFolder& folder, Tensor& tensor) {
  const auto [least, greatest] = integer_range(tensor.element);
  const int bits = ceil_log2(greatest - least + 1);
  std::vector<int64_t> bytes;
  ValueReader(proto, folder, ceil_div<int64_t>(tensor.size() * bits, 8)).read<uint8_t>(proto.int32_data(), bytes);
  tensor.integers = unpack_bits(bytes, bits);
  tensor.integers.resize(tensor.size());
  if (least == 0) return;
  for (int64_t& value : tensor.integers) value = sign_extend(value, bits);
}

void read_values(const Proto& proto, const ModelFolder& folder, Tensor& tensor) {
  if (in_whole_bytes(tensor.element) != tensor.element) return read_packed_values(proto, folder, tensor);
  const ValueReader reader(proto, folder, tensor.size());
  const auto& small = proto.int32_data();
  switch (proto.data_type()) {
    case Proto::FLOAT: return reader.read<float>(proto.float_data(), tensor.floats);
    case Proto::DOUBLE: return reader.read<double>(proto.double_data(), tensor.floats);
    case Proto::FLOAT16: return reader.read<uint16_t>(small, tensor.floats, half_to_float);
    case Proto::BFLOAT16: return reader.read<uint16_t>(small, tensor.floats, from_bfloat);
    case Proto::BOOL: return reader.read<uint8_t>(small, tensor.integers, [](uint8_t v) { return v != 0; });
    case Proto::UINT8: return reader.read<uint8_t>(small, tensor.integers);
    case Proto::INT8: return reader.read<int8_t>(small, tensor.integers);
    case Proto::UINT16: return reader.read<uint16_t>(small, tensor.integers);
    case Proto::INT16: return reader.read<int16_t>(small, tensor.integers);
    case Proto::INT32: return reader.read<int32_t>(small, tensor.integers);
    case Proto::INT64: return reader.read<int64_t>(proto.int64_data(), tensor.integers);
    case Proto::UINT32: return reader.read<uint32_t>(proto.uint64_data(), tensor.integers);
    case Proto::UINT64: return reader.read<uint64_t>(proto.uint64_data(), tensor.integers, from_uint64);
    default: bug("element type {} has no reader", proto.data_type());
  }
}

/// Indices are either offsets, or one row of coordinates for each value.
int64_t sparse_offset(const Tensor& indices, int64_t entry, const Shape& shape) {
  const Shape sizes = indices.shape.size() == 1 ? Shape{element_count(shape)} : shape;
  int64_t offset = 0;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const int64_t index = indices.integers[entry * std::ssize(sizes) + axis];
    if (index < 0 || index >= sizes[axis])
      refuse("index {} lies outside the sparse tensor {}", index, to_string(shape));
    offset = offset * sizes[axis] + index;
  }
  return offset;
}

}  // namespace

ElementType element_type_of(int64_t code) {
  if (code >= Proto::FLOAT && code <= Proto::UINT64 && code != Proto::STRING) return static_cast<ElementType>(code);
  constexpr auto kLaterTypes = std::to_array<std::string_view>(
      {"complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
       "int4", "float4e2m1", "float8e8m0", "uint2", "int2"});
  const bool named = code >= Proto::COMPLEX64 && code - Proto::COMPLEX64 < std::ssize(kLaterTypes);
  const std::string name = named ? std::string(kLaterTypes[code - Proto::COMPLEX64]) : std::to_string(code);
  refuse("the element type {} is not supported; use float32, float16, float64, bool or integers of 8 bits or more",
         code == Proto::STRING ? "string" : name);
}

ElementType stored_element_type_of(int64_t code) {
  using enum ElementType;
  for (const ElementType packed : {Uint4, Int4, Uint2, Int2}) {
    if (code == static_cast<int64_t>(packed)) return packed;
  }
  return element_type_of(code);
}

std::vector<int64_t> unpack_bits(const std::vector<int64_t>& bytes, int bits) {
  std::vector<int64_t> values;
  values.reserve(bytes.size() * 8 / bits);
  for (const int64_t byte : bytes) {
    for (int shift = 0; shift < 8; shift += bits) values.push_back((byte >> shift) & ((1 << bits) - 1));
  }
  return values;
}

ModelFolder folder_of_model(const fs::path& model) {
  WeightFolders folders{fs::absolute(model).parent_path()};
  std::error_code error;
  const fs::path real_folder = fs::canonical(model, error).parent_path();
  if (fs::is_symlink(model, error) && real_folder.filename() == "blobs") folders.blobs = real_folder;
  return folders;
}

Tensor decode_tensor(const Proto& proto, const ModelFolder& folder) {
  try {
    const ElementType element =
        proto.data_type() == Proto::BFLOAT16 ? ElementType::Float32 : stored_element_type_of(proto.data_type());
    Tensor tensor{element, {proto.dims().begin(), proto.dims().end()}, {}, {}};
    check_shape(tensor.shape);
    if (proto.has_segment()) refuse("it is stored in segments; save it whole");
    read_values(proto, folder, tensor);
    return tensor;
  } catch (const UserError& error) {
    refuse("tensor '{}': {}", printable(proto.name()), error.what());
  }
}

Tensor decode_tensor(const onnx::SparseTensorProto& proto, const ModelFolder& folder) {
  const Tensor values = decode_tensor(proto.values(), folder);
  const Tensor indices = decode_tensor(proto.indices(), folder);
  Tensor dense{values.element, {proto.dims().begin(), proto.dims().end()}, {}, {}};
  check_shape(dense.shape);
  if (dense.size() > kMaxSparseElements) {
    refuse("a sparse tensor of shape {} passes the limit of {} elements", to_string(dense.shape), kMaxSparseElements);
  }
  if (is_floating(indices.element) ||
      (indices.shape != Shape{values.size()} && indices.shape != Shape{values.size(), std::ssize(dense.shape)})) {
    refuse("a sparse tensor has {} values, but indices of shape {}", values.size(), to_string(indices.shape));
  }
  with_storage(dense.element, [&](auto data) {
    (dense.*data).resize(dense.size());
    for (int64_t i = 0; i < values.size(); ++i)
      (dense.*data)[sparse_offset(indices, i, dense.shape)] = (values.*data)[i];
  });
  return dense;
}

}  // namespace systola::onnx_import
