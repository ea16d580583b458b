#pragma once

#include <cstdint>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

/// The products that the program's MatMuls and Filters make, on padding too.
struct MadeProducts {
  int64_t total = 0;
  std::vector<int64_t> by_layer;  ///< for each of the metadata's layers
};

MadeProducts count_made_products(const Artifacts& artifacts);

/// The most products that the core can make in a cycle, in the array and in the window engine if it has one.
int64_t peak_products(const Architecture& arch);

/// The share of the products that the core could have made in `cycles` which served the model.
///
/// The compiler leaves out tiles of zero weights, and results that nothing reads. So a program may make fewer products
/// than its model has `macs`, and is then credited only with those that it made. The result is at most 1, even for
/// a layer that hides behind others, and so is charged fewer cycles than it works.
double utilization(int64_t macs, int64_t made_products, int64_t cycles, int64_t peak);

}  // namespace systola
