#pragma once

#include "arch/architecture.h"
#include "compiler/schedule/listing.h"

namespace systola {

/// Puts a read of another accumulator before each add that Tensil's hardware would get wrong.
Listing cure_hazards(const Listing& listing, const Architecture& arch);

}  // namespace systola
