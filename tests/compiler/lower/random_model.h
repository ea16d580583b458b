#pragma once

#include <functional>

#include "tests/compiler/lower/test_model.h"

namespace systola {

/// Gives a number from `low` to `high`, both included.
using Picker = std::function<int(int64_t low, int64_t high)>;

/// A few operations that the array can run, on small and awkward shapes.
class RandomModel : public TestModel {
 public:
  RandomModel(unsigned weights_seed, const Picker& pick);
};

}  // namespace systola
