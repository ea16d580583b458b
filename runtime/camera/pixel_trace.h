#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "runtime/io/picture_input.h"
#include "runtime/session/host_steps.h"

namespace systola {

/// What the host's steps do to a picture, if they only change each byte by itself and then move the results about.
struct PixelTrace {
  /// For each colour, what each byte becomes.
  std::vector<std::array<float, 256>> values;
  /// For each tensor that the steps leave, where each element comes from: one more than the index of a byte of the
  /// fitted picture, or 0 for an element that is always zero.
  NamedTensors sources;
};

/// Nothing if the graphs do anything else.
std::optional<PixelTrace> trace_pixels(const PictureInput& input, const TensorType& type,
                                       std::span<const Graph> graphs);

}  // namespace systola
