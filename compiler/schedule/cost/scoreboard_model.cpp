#include "compiler/schedule/cost/scoreboard_model.h"

#include <algorithm>

namespace systola {

Readiness ScoreboardModel::readiness(Unit own, const Accesses& accesses) const {
  Readiness ready;
  for (const Access& access : accesses) {
    const std::vector<Chunk>& chunks = chunks_[static_cast<size_t>(access.memory)];
    const int bits = chunk_bits(access.memory);
    const int64_t end = std::min((access.last() >> bits) + 1, std::ssize(chunks));
    for (int64_t index = access.first >> bits; index < end; ++index) {
      const auto& ends = access.writes ? chunks[index].touched : chunks[index].written;
      for (int unit = 0; unit < kUnitCount; ++unit) {
        if (ends[unit] > ready.cycle && static_cast<Unit>(unit) != own) ready = {ends[unit], static_cast<Unit>(unit)};
      }
    }
  }
  return ready;
}

void ScoreboardModel::record(Unit own, const Access& access, int64_t end) {
  const auto unit = static_cast<size_t>(own);
  std::vector<Chunk>& chunks = chunks_[static_cast<size_t>(access.memory)];
  const int bits = chunk_bits(access.memory);
  const int64_t last = access.last() >> bits;
  if (last >= std::ssize(chunks)) chunks.resize(last + 1);
  for (int64_t index = access.first >> bits; index <= last; ++index) {
    chunks[index].touched[unit] = end;
    if (access.writes) chunks[index].written[unit] = end;
  }
}

}  // namespace systola
