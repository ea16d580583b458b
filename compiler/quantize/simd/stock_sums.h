#pragma once

#include "compiler/quantize/layer_context.h"
#include "compiler/quantize/weights.h"

namespace systola {

struct StockSums {
  RoundedWeights weights;  ///< with the bias
  LaneValues scale;
};

/// Chooses the scale of a stock layer's sums and rounds its contraction. Stock hardware rounds every product, so the
/// sums should fill the range. Without samples they keep a scale of 1 unless that harms the weights and a bound allows
/// better.
StockSums quantize_stock_sums(const LayerContext& context);

}  // namespace systola
