#include "cli/support/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace systola {

void prepare_heap([[maybe_unused]] const std::filesystem::path& model) {
#ifdef __GLIBC__
  // Freed memory stays in the heap.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);

  // The stretch that the weights will pass through gets huge pages.
  constexpr uintmax_t kHugePage = 2 << 20;
  constexpr uintmax_t kMostPages = 256;
  constexpr uintmax_t kCopies = 3;
  std::error_code error;
  const uintmax_t pages = std::min(std::filesystem::file_size(model, error) / kHugePage * kCopies, kMostPages);
  if (error || pages == 0) return;
  void* stretch = std::aligned_alloc(kHugePage, pages * kHugePage);
  if (stretch != nullptr) madvise(stretch, pages * kHugePage, MADV_HUGEPAGE);
  std::free(stretch);
#endif
}

}  // namespace systola
