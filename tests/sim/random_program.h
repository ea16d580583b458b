#pragma once

#include <cstdint>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

struct RandomCase {
  Artifacts artifacts;
  std::vector<Bytes> inputs;
};

/// A program that fills a window of each memory, runs random instructions inside those windows, which are often so
/// small that most instructions depend on their neighbours, and copies all its state to its outputs.
/// With `obeys_tensil`, it keeps to the rules for Tensil's hardware.
RandomCase random_case(const Architecture& arch, uint64_t seed, bool obeys_tensil = false);

/// The first seed and the number of seeds for a random test: 1 and `usual_count`, unless the environment has
/// SYSTOLA_SEED or SYSTOLA_PROGRAMS.
std::vector<uint64_t> test_seeds(int usual_count);

}  // namespace systola
