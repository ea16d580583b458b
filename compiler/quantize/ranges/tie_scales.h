#pragma once

#include <vector>

#include "compiler/quantize/ranges/buffer_scales.h"

namespace systola {

/// Gives the values that repeat each other one range and one scale, the largest that any of them needs. Their layers
/// then round to the same tiles, tables and parameters, which the scheduler stores once. Values that are much quieter
/// than the rest of their set are tied only to each other, so none loses more than about two bits.
void tie_scales(const TiledNetwork& network, Ranges& ranges, std::vector<ScalePlan>& plans);

}  // namespace systola
