#pragma once

#include <string>

#include "compiler/ir/contraction.h"

namespace systola {

/// What a profile groups a layer under, such as "depthwise 3x3" or "pooling". Layers of one kind load the core alike.
std::string layer_kind(const LayerOutline& outline);

}  // namespace systola
