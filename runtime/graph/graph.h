#pragma once

// The public path of this header.
#include "graph/graph.h"  // IWYU pragma: export
