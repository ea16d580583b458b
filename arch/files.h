#pragma once

// The public path of this header.
#include "support/files.h"  // IWYU pragma: export
