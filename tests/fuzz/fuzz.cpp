// libFuzzer's entry. The variable SYSTOLA_FUZZ_TARGET chooses the parser.

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const target = std::getenv("SYSTOLA_FUZZ_TARGET");
  systola::is_accepted(target != nullptr ? target : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
