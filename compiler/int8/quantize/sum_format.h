#pragma once

#include <vector>

#include "compiler/int8/quantize/stage_context.h"

namespace systola::int8 {

/// Chooses the finest step for each lane's weights with which no input can overflow an accumulator. Weights that are
/// whole multiples of some step stay so.
SumFormat choose_sum_format(const StageContext& context, const std::vector<Reach>& reaches, bool has_wide_weights);

/// The weights of one product of Tiles or of a Filter, times the scales of their inputs, in rows of N.
void scale_weights(const StageContext& context, const std::vector<float>& weights, const Product& product, float* rows);

inline int rows_of_a_product(const Stage& stage, int lanes) { return stage.work == Work::Tiles ? lanes : 1; }

}  // namespace systola::int8
