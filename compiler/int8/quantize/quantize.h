#pragma once

#include <vector>

#include "compiler/int8/calibrate/calibrate.h"
#include "compiler/int8/ir/digits.h"
#include "compiler/int8/quantize/ties.h"
#include "compiler/int8/quantize/widths.h"

namespace systola::int8 {

/// Turns real numbers into digits and the drain's parameters. It calibrates once, and then serves any widths.
class Quantizer {
 public:
  /// `grids` are those that the model rounds its own tensors to.
  Quantizer(StageNetwork network, const Evidence& evidence, const std::vector<ByteGrid>& grids = {});

  const StageNetwork& network() const { return network_; }

  /// The same for all tensors, except that those which are bytes already never need two digits.
  Widths uniform_widths(bool is_wide) const;

  /// Needs Evidence::rates_weights.
  std::vector<Widening> widenings() const;

  /// Its buffers and stages are the network's, in order.
  DigitNetwork quantize(const Widths& widths) const;

 private:
  struct Formats;

  Formats choose_formats(const Widths& widths) const;

  StageNetwork network_;
  Calibration calibration_;
  Ties ties_;
};

}  // namespace systola::int8
