#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "graph/tensor_type.h"

namespace systola {

struct Graph;

/// What holds for every value of a tensor, whatever the model's inputs are.
struct Bounds {
  double low = -std::numeric_limits<float>::max();
  double high = std::numeric_limits<float>::max();
  /// Whether ordinary inputs come near the bounds, as a picture comes near 255. Other bounds may be thousands of times
  /// too wide, so they justify finer scales but never coarser ones.
  bool is_tight = false;
};

/// Interval analysis of a model, one step after another. Bounds start from integer types and from functions such as
/// Softmax, Sigmoid and normalisations, and end at the first Conv or MatMul.
class BoundsTracker {
 public:
  explicit BoundsTracker(const std::vector<TensorType>& model_inputs);

  /// Gives the bounds of the step's inputs, and keeps those of its outputs, by name, for the steps that follow.
  std::vector<Bounds> follow(const Graph& step);

 private:
  std::map<std::string, Bounds> known_;
};

}  // namespace systola
