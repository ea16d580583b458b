#pragma once

#include <vector>

#include "compiler/ir/tiled_network.h"

namespace systola {

/// One number for each lane of a buffer.
using SquaredGains = std::vector<double>;

/// For each buffer, how much of the energy of noise in each lane would reach the outputs if every activation let it
/// through. They do not, so only the proportions within a buffer mean anything.
std::vector<SquaredGains> gains_to_outputs(const TiledNetwork& network);

}  // namespace systola
