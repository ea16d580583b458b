#pragma once

#include "arch/target.h"
#include "compiler/schedule/listing.h"

namespace systola {

/// Puts a read of another accumulator before each add that Tensil's hardware would get wrong.
Listing cure_hazards(const Listing& listing, const Target& target);

}  // namespace systola
