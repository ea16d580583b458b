#pragma once

// The public path of this header.
#include "support/text.h"  // IWYU pragma: export
