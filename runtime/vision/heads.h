#pragma once

// A head is the end of a detector, which lists the places where an object may be.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arch/image_options.h"
#include "graph/tensor.h"

namespace systola {

struct Candidate {
  std::array<float, 4> box{};  ///< left, top, right and bottom, in the input's pixels
  float score = 0;
  int64_t class_index = 0;
  std::vector<float> mask_weights;  ///< of the prototypes
};

struct Head {
  /// From the outputs for one picture, the candidates that score more than a threshold.
  std::function<std::vector<Candidate>(const std::vector<Tensor>& outputs, float threshold)> decode;
  std::optional<int64_t> classes;    ///< if the outputs' shapes tell
  std::optional<size_t> prototypes;  ///< the output with the planes that masks are mixed from
};

// Each refuses outputs of other shapes, and says what would suit them.

/// YOLOv5, YOLOv8 or YOLOX, with a row for each cell of a few grids.
Head grid_head(Detector detector, const std::vector<TensorType>& outputs, ImageSize input);

/// A model that has chosen its boxes itself.
Head box_head(const std::vector<TensorType>& outputs, ImageSize input);

/// Whether an output has real numbers along that many axes, whose sizes are fixed and not zero.
bool is_filled_array(const TensorType& type, size_t axes);

/// The only output of four axes, if there is one.
std::optional<size_t> find_prototypes(const std::vector<TensorType>& outputs);

/// Such as `"boxes" [1,100,4], "scores" [1,100]`.
std::string list_outputs(const std::vector<TensorType>& outputs);

/// The best candidates first, without any that overlaps a better one of its class by more than `iou`.
std::vector<Candidate> suppress_overlaps(std::vector<Candidate> candidates, double iou);

}  // namespace systola
