#pragma once

#include <memory>

#include "compiler/options.h"
#include "compiler/quantize/quantize.h"
#include "compiler/verify/stepped_model.h"

namespace systola {

/// A program of a stock or an extended core. Its buffers are those of the tiled network.
std::shared_ptr<CoreStep> array_step(TiledNetwork tiled, Quantized quantized, const Target& target,
                                     Strategy strategy = Strategy::LocalVars);

}  // namespace systola
