#pragma once

// The public path of this header.
#include "graph/operations.h"  // IWYU pragma: export
