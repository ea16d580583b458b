#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/schedule/listing.h"

namespace systola {

/// For each instruction, the earlier ones of other streams that must stay before it, because one of the two
/// writes a vector that the other touches. A strided access counts as its whole span. Dependences that
/// follow from the order within streams are left out.
class Dependences {
 public:
  Dependences(const Program& program, std::span<const Stream> streams);

  std::span<const int32_t> of(size_t index) const {
    return std::span(earlier_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  std::vector<int32_t> earlier_;
  std::vector<uint32_t> starts_;
};

}  // namespace systola
