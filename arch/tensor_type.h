#pragma once

// The public path of this header.
#include "graph/tensor_type.h"  // IWYU pragma: export
