#include "tests/python/board_library.h"
#include "tests/sim/board/rtl/rtl_core.h"

namespace systola {

CoreMaker core_under_python(const Architecture& arch) { return rtl_core(arch); }

}  // namespace systola
