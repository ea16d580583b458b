#pragma once

#include <cstdint>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

/// The products that the program's MatMuls make, on padding too.
struct MadeProducts {
  int64_t total = 0;
  std::vector<int64_t> by_layer;  ///< for each of the metadata's layers
};

MadeProducts count_made_products(const Artifacts& artifacts);

/// The share of the products that the array could have made in `cycles` which served the model.
///
/// The compiler leaves out tiles of zero weights, and results that nothing reads. So a program may make fewer products
/// than its model has `macs`, and is then credited only with those that it made.
double utilization(int64_t macs, int64_t made_products, int64_t cycles, int array_size);

}  // namespace systola
