// libFuzzer's entry. The variable SYSTOLA_FUZZ_TARGET chooses the parser.

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

// Debian's libfmt was built by GCC, which mangles this function's name differently from clang.
#if defined(__clang__) && FMT_VERSION / 10000 == 9
template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
#endif

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const target = std::getenv("SYSTOLA_FUZZ_TARGET");
  systola::is_accepted(target != nullptr ? target : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
