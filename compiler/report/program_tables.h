#pragma once

// Tables counted from the encoded program. Those by layer expect metadata.

#include <string>

#include "arch/artifacts.h"

namespace systola {

/// For each layer, its instructions and the vectors that it sends through each unit.
std::string print_unit_work(const Artifacts& artifacts);

/// For each layer, its weight tiles and the blocks in which its results leave the accumulators.
std::string print_partitions(const Artifacts& artifacts);

/// For each memory and stride, the accesses that use it.
std::string print_strides(const Artifacts& artifacts);

/// For each kind of instruction, its count and its vectors.
std::string print_instruction_counts(const Artifacts& artifacts);

}  // namespace systola
