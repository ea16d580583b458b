#include "compiler/schedule/scoreboard_model.h"

#include <algorithm>

namespace systola {

Readiness ScoreboardModel::readiness(const Instruction& instruction) const {
  const auto own = static_cast<int>(unit_of(instruction));
  Readiness ready;
  for (const Access& access : Accesses(instruction)) {
    const std::vector<Chunk>& chunks = chunks_[static_cast<size_t>(access.memory)];
    const int bits = chunk_bits(access.memory);
    const int64_t end = std::min((access.last() >> bits) + 1, std::ssize(chunks));
    for (int64_t index = access.first >> bits; index < end; ++index) {
      const auto& ends = access.writes ? chunks[index].touched : chunks[index].written;
      for (int unit = 0; unit < kUnitCount; ++unit) {
        if (unit != own && ends[unit] > ready.cycle) ready = {ends[unit], static_cast<Unit>(unit)};
      }
    }
  }
  return ready;
}

void ScoreboardModel::record(const Instruction& instruction, int64_t end) {
  const auto unit = static_cast<size_t>(unit_of(instruction));
  for (const Access& access : Accesses(instruction)) {
    std::vector<Chunk>& chunks = chunks_[static_cast<size_t>(access.memory)];
    const int bits = chunk_bits(access.memory);
    const int64_t last = access.last() >> bits;
    if (last >= std::ssize(chunks)) chunks.resize(last + 1);
    for (int64_t index = access.first >> bits; index <= last; ++index) {
      chunks[index].touched[unit] = end;
      if (access.writes) chunks[index].written[unit] = end;
    }
  }
}

}  // namespace systola
