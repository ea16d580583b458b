#include "compiler/schedule/listing.h"

#include <algorithm>

namespace systola {

bool steps_are_encodable(const Target& target, int64_t local_step, int64_t other_step) {
  const auto encodable = [](int64_t step, int stride_depth) {
    return std::has_single_bit(static_cast<uint64_t>(step)) && ceil_log2(step) < stride_depth;
  };
  return encodable(local_step, target.stride0_depth) && encodable(other_step, target.stride1_depth);
}

void Assembler::add_counted(Opcode opcode, uint8_t flags, Walk local, Walk other, int64_t count) {
  const int64_t most = steps_are_encodable(target_, local.step, other.step) ? layout_.largest_count() : 1;
  for (int64_t done = 0; done < count; done += most) {
    const int64_t now = std::min(most, count - done);
    const auto operand = [&](Walk walk) {
      return Operand{static_cast<uint32_t>(walk.address + done * walk.step),
                     static_cast<uint8_t>(now == 1 ? 0 : ceil_log2(walk.step))};
    };
    add({opcode, flags, {}, operand(local), operand(other), static_cast<uint32_t>(now)});
  }
}

void Assembler::assign_stream(size_t first, Stream stream) {
  std::fill(listing_.streams.begin() + static_cast<int64_t>(first), listing_.streams.end(), stream);
}

}  // namespace systola
