// What the cross compiler's static C++ library takes from a newer glibc than a board may have. This is compiled into
// each sysroot, and linked into every program and module.

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define PRIVATE __attribute__((visibility("hidden")))

// Of glibc 2.36, for std::random_device.
PRIVATE uint32_t arc4random(void) {
  uint32_t value;
  if (getentropy(&value, sizeof value) != 0) abort();
  return value;
}

#if !__GLIBC_PREREQ(2, 32)
// Zero says that there may be threads.
PRIVATE char __libc_single_threaded = 0;
#endif
