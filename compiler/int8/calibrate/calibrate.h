#pragma once

#include <vector>

#include "compiler/int8/calibrate/correlations.h"
#include "compiler/int8/calibrate/observations.h"
#include "compiler/int8/calibrate/sensitivity.h"
#include "runtime/sample_stream.h"

namespace systola::int8 {

/// What a network's inputs are known to be, and how its outputs are judged.
struct Evidence {
  SampleStream samples;       ///< each has a tensor for each input port
  bool is_synthetic = false;  ///< they are made up, so real inputs may be quite different
  std::vector<Interval> input_bounds;
  std::vector<bool> fills_bounds;  ///< for each input, whether ordinary values come near them, as a picture's do
  OutputWeigher weigh;
  bool rates_weights = false;  ///< as the choice of widths needs
};

/// All that the quantizer knows of the values in a network.
struct Calibration {
  bool is_synthetic = false;
  PerLane<Interval> bounds;
  Observations seen;
  std::vector<StageCorrelations> correlations;
  Sensitivity sensitivity;
};

/// Runs each sample through the network once, and a few of them again and then backwards.
Calibration calibrate(const StageNetwork& network, const Evidence& evidence);

}  // namespace systola::int8
