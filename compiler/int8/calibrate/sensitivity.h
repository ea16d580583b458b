#pragma once

// How much an error in each tensor moves the outputs.
//
// The outputs are summed with random signs, and the gradient of that sum is carried back through the network. On
// average its square is what an independent error of size one adds to the outputs' squared error. So one backward run
// rates every tensor at once, where trying them would take a run for each.

#include <functional>
#include <random>
#include <vector>

#include "compiler/int8/calibrate/observations.h"

namespace systola::int8 {

/// The squared gradients of a stage's weights.
struct WeightSensitivity {
  /// For each block, N for each product: the sums along each row of a tile, or those of a Filter's weights themselves.
  std::vector<std::vector<float>> inputs;
  std::vector<double> outputs;  ///< for each lane, the sum over its weights
};

/// Each is what an error of size one, in all the values that it covers, adds to the outputs' relative squared error.
struct Sensitivity {
  int probes = 0;
  PerLane<double> buffers;
  PerLane<double> rounded;  ///< the same without the zeros, which rounding leaves alone
  std::vector<WeightSensitivity> weights;
};

/// Gives, for each element of one output, one over the size that its errors are measured against.
using OutputWeigher = std::function<std::vector<float>(size_t output, const Tensor& values)>;

/// Gathers a Sensitivity, sample by sample.
class Prober {
 public:
  /// Rating the weights takes half as long again.
  Prober(const StageNetwork& network, StageEvaluator& evaluator, const Observations& seen, bool rates_weights);

  void probe(const std::vector<Tensor>& sample, const OutputWeigher& weigh, int times);

  Sensitivity finish();

 private:
  class BackwardStage;

  void record(BufferId buffer);

  const StageNetwork& network_;
  StageEvaluator& evaluator_;
  const Observations& seen_;
  bool rates_weights_;
  Sensitivity found_;
  std::mt19937 random_;
  std::vector<Table> sums_;       ///< for the stages whose slopes depend on them
  std::vector<Table> gradients_;  ///< for each buffer
};

/// The mean of an input that the rounding of weights is corrected for. A few values say little about it.
inline double trusted_mean(const LaneObservation& lane) { return lane.total / (lane.count + 2); }

}  // namespace systola::int8
