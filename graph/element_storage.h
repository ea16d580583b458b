#pragma once

#include <array>

#include "graph/tensor_type.h"

namespace systola {

/// How NumPy stores an element type.
struct ElementStorage {
  ElementType type;
  char kind;  ///< 'f'loat, signed 'i'nteger, 'u'nsigned or 'b'oolean
  int size_bytes;
};

constexpr std::array<ElementStorage, 12> kElementStorages = {{
    {ElementType::Float32, 'f', 4},
    {ElementType::Float16, 'f', 2},
    {ElementType::Float64, 'f', 8},
    {ElementType::Int8, 'i', 1},
    {ElementType::Int16, 'i', 2},
    {ElementType::Int32, 'i', 4},
    {ElementType::Int64, 'i', 8},
    {ElementType::Uint8, 'u', 1},
    {ElementType::Uint16, 'u', 2},
    {ElementType::Uint32, 'u', 4},
    {ElementType::Uint64, 'u', 8},
    {ElementType::Bool, 'b', 1},
}};

constexpr const ElementStorage& storage_of(ElementType type) {
  for (const ElementStorage& storage : kElementStorages) {
    if (storage.type == type) return storage;
  }
  return kElementStorages.front();
}

}  // namespace systola
