#pragma once

#include "arch/target.h"
#include "compiler/partition/stages.h"

namespace systola {

/// Lets the array's tensors hold several neighbouring pixels in a vector, wherever that saves cycles; band.h shows the
/// layout. Ports keep their names and shapes, and convolutions their names and multiply-accumulates. `from_host` marks
/// the tensors that pack_inputs may pack afterwards. Returns whether it changed anything.
///   x [1,16,8,8] -> Conv -> Relu -> Conv   becomes   x -> Conv [1,32,4,8] -> Relu -> transposed Conv [1,16,8,8]
bool pack_pixels(Graph& graph, Stages& stages, const Marks& from_host, const Target& target);

}  // namespace systola
