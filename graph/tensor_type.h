#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace systola {

/// Numbered as in ONNX.
enum class ElementType : uint8_t {
  Float32 = 1,
  Uint8 = 2,
  Int8 = 3,
  Uint16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  Uint32 = 12,
  Uint64 = 13,
  // Quantized weights and zero points have these. A model's inputs and outputs never do.
  Uint4 = 21,
  Int4 = 22,
  Uint2 = 25,
  Int2 = 26,
};

inline bool is_floating(ElementType type) {
  return type == ElementType::Float32 || type == ElementType::Float16 || type == ElementType::Float64;
}

/// NumPy's name, such as "float32".
std::string to_string(ElementType type);

using Shape = std::vector<int64_t>;

inline int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

/// Such as "[1,3,224,224]".
std::string to_string(const Shape& shape);

struct TensorType {
  std::string name;
  ElementType element = ElementType::Float32;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

}  // namespace systola
