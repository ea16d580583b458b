#pragma once

// The public path of this header.
#include "support/error.h"  // IWYU pragma: export
