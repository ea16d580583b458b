#pragma once

#include "arch/target.h"
#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

/// Cuts each layer into the fewest stages that compute it, and gives each to the unit that suits it. The buffers keep
/// their numbers, and new ones follow them.
StageNetwork form_stages(TiledNetwork network, const Target& target);

}  // namespace systola::int8
