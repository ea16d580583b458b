#pragma once

// The public path of this header.
#include "graph/tensor.h"  // IWYU pragma: export
