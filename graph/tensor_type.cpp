#include "graph/tensor_type.h"

#include "support/error.h"

namespace systola {

std::string to_string(ElementType type) {
  switch (type) {
    case ElementType::Float32: return "float32";
    case ElementType::Uint8: return "uint8";
    case ElementType::Int8: return "int8";
    case ElementType::Uint16: return "uint16";
    case ElementType::Int16: return "int16";
    case ElementType::Int32: return "int32";
    case ElementType::Int64: return "int64";
    case ElementType::Bool: return "bool";
    case ElementType::Float16: return "float16";
    case ElementType::Float64: return "float64";
    case ElementType::Uint32: return "uint32";
    case ElementType::Uint64: return "uint64";
    case ElementType::Uint4: return "uint4";
    case ElementType::Int4: return "int4";
    case ElementType::Uint2: return "uint2";
    case ElementType::Int2: return "int2";
  }
  bug("element type {} has no name", static_cast<int>(type));
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace systola
