#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// What the values of a made-up input look like.
enum class SampleKind : uint8_t {
  Normal,  ///< as standardised features and pictures are
  Unit,    ///< from 0 to 1
  Sparse,  ///< the size of a normal value, or zero, so that no input drowns the others every time
};

/// A tensor for each input, the same on every machine for one seed. Where the graph begins by standardising an input,
/// it is the result that has values of that kind. Bytes take any value, and other integers, such as tokens, 0 or 1.
std::vector<Tensor> synthetic_sample(const Graph& graph, SampleKind kind, uint32_t seed);

}  // namespace systola
