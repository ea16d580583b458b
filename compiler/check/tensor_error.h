#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace systola {

/// How far a tensor, or a part of one, lies from the float model's.
struct PartError {
  double error = 0;  ///< relative to the size of the right values
  std::string part;  ///< the tensor that the part was joined from; empty for the whole
  double rms = 0;    ///< the same, but never less than the relative RMS error, unless the values are probabilities
};

/// Gathers the error of one tensor over many runs, part by part.
///
/// A detector joins boxes in pixels and scores below one, and the boxes would hide any error in the scores. So the
/// tensors that a Concat joined are judged apart, unless their values are of much the same size.
///
/// A part's error is its relative RMS error, or its largest error over its largest value if that is less, so that
/// values next to zero do not decide it. It is at least 0.4 of the second, so that a few wrong values do. For integers
/// it is the share of values that differ.
class TensorError {
 public:
  TensorError(const Graph& graph, ValueId id);

  void add(const Tensor& expected, const Tensor& found);

  /// The loudest first.
  std::vector<PartError> parts() const;
  PartError worst() const;

  /// For each of the tensor's elements, the factor that makes its error a share of its part's relative RMS error.
  std::vector<float> element_weights(int64_t size) const;

 private:
  struct Sums {
    void merge(const Sums& other);
    double rms() const;
    double error() const;

    std::string name;
    bool is_probability = false;
    int64_t count = 0;
    double squares = 0;
    double squared_errors = 0;
    double peak = 0;
    double largest_error = 0;
  };

  void find_parts(const Graph& graph, ValueId id);
  /// Those that are judged as one, the loudest first. `group_of` gets an index for each part.
  std::vector<Sums> groups(std::vector<size_t>& group_of) const;

  bool is_floating_ = true;
  std::vector<Sums> parts_;
  std::vector<float> part_of_;  ///< for each element; empty if there is one part
};

}  // namespace systola
