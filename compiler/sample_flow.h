#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/sample_stream.h"

namespace systola {

/// Carries the calibration samples in floats through the graphs that a model was cut into, one sample at a time.
class SampleFlow {
 public:
  /// The parts must outlive the flow, and the streams that it gives.
  SampleFlow(std::vector<TensorType> inputs, std::vector<const Graph*> parts, SampleStream samples);

  /// For each sample, the part's inputs. Parts must be asked for in order.
  SampleStream inputs_of_part(size_t index);

 private:
  void advance_to(size_t index);

  std::vector<TensorType> inputs_;
  std::vector<const Graph*> parts_;
  SampleStream samples_;
  std::map<std::string, size_t> last_readers_;

  size_t next_ = 0;               ///< the first part that has not been run
  std::vector<TensorType> live_;  ///< the tensors that it, and the parts after it, read from those before
  SampleStream carried_;          ///< their values
  bool has_been_asked_ = false;
};

}  // namespace systola
