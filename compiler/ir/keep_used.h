#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace systola {

/// Keeps the used items, each of `size` elements, and gives their new numbers.
template <typename T>
std::vector<int> keep_used(std::vector<T>& items, const std::vector<bool>& used, int64_t size = 1) {
  std::vector<int> numbers(used.size());
  int kept = 0;
  for (int64_t item = 0; item < std::ssize(used); ++item) {
    if (!used[item]) continue;
    const auto first = items.begin() + item * size;
    if (kept != item) std::move(first, first + size, items.begin() + kept * size);
    numbers[item] = kept++;
  }
  items.resize(kept * size);
  return numbers;
}

}  // namespace systola
