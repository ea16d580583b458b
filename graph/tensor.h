#pragma once

#include <cstdint>
#include <vector>

#include "graph/tensor_type.h"

namespace systola {

/// A dense row-major array on the host. Floating types live in `floats` and all others in `integers`.
struct Tensor {
  ElementType element = ElementType::Float32;
  Shape shape;
  std::vector<float> floats;
  std::vector<int64_t> integers;

  bool operator==(const Tensor&) const = default;

  int64_t size() const { return element_count(shape); }
  double at(int64_t index) const { return is_floating(element) ? floats[index] : static_cast<double>(integers[index]); }
};

}  // namespace systola
