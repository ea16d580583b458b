#include "runtime/selftest/mismatch.h"

#include <fmt/core.h>

#include <bit>
#include <vector>

#include "support/text.h"

namespace systola {

void Mismatch::compare(std::span<const uint8_t> found, std::span<const uint8_t> expected) {
  const NumberFormat& format = arch_.format();
  const uint32_t mask = UINT32_MAX >> (32 - format.bits);
  const std::vector<Scalar> ours = format.load(expected);
  const std::vector<Scalar> theirs = format.load(found);
  for (size_t i = 0; i < ours.size(); ++i, ++compared_) {
    const uint32_t right = ours[i] & mask;
    const uint32_t value = theirs.at(i) & mask;
    if (value == right) continue;
    if (wrong_++ == 0) first_ = fmt::format("{:#x} for {:#x} in vector {}", value, right, compared_ / arch_.array_size);
    wrong_ones_ |= value & ~right;
    wrong_zeros_ |= right & ~value;
    lanes_.insert(compared_ % arch_.array_size);
  }
}

bool Mismatch::is_stuck_bit() const { return std::popcount(wrong_ones_) + std::popcount(wrong_zeros_) == 1; }

std::string Mismatch::describe() const {
  std::vector<std::string> numbers;
  numbers.reserve(lanes_.size());
  for (const int64_t lane : lanes_) numbers.push_back(std::to_string(lane));
  const std::string lanes = std::ssize(lanes_) == arch_.array_size
                                ? "every lane"
                                : fmt::format("lane{} {}", lanes_.size() == 1 ? "" : "s", join(numbers, ", "));
  if (is_stuck_bit()) {
    return fmt::format("bit {} of {} is stuck at {} in {} of {}", std::countr_zero(wrong_ones_ | wrong_zeros_), lanes,
                       wrong_ones_ != 0 ? 1 : 0, with_commas(wrong_), counted(compared_, "value"));
  }
  return fmt::format("{} of {} came back wrong, in {}; the first is {}", with_commas(wrong_),
                     counted(compared_, "value"), lanes, first_);
}

}  // namespace systola
