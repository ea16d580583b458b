#pragma once

// The public path of this header.
#include "support/integers.h"  // IWYU pragma: export
