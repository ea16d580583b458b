#include "compiler/int8/schedule/local_space.h"

#include <algorithm>
#include <iterator>
#include <limits>

namespace systola::int8 {

void Users::add(const Users& other) {
  for (size_t stream = 0; stream < kStreamCount; ++stream) steps[stream] = std::max(steps[stream], other.steps[stream]);
  end = std::max(end, other.end);
}

std::optional<int> LocalSpace::find(int size, const EvictionCost& eviction_cost, const WaitCost& wait_cost) const {
  constexpr size_t kSegmentsSearched = 400;
  std::optional<int> best;
  double least = std::numeric_limits<double>::infinity();
  auto first = segments_.lower_bound(cursor_);
  for (size_t searched = 0; searched < segments_.size() && least > 0; ++searched, ++first) {
    if (best && searched >= kSegmentsSearched) break;
    if (first == segments_.end()) first = segments_.begin();
    double cost = 0;
    int64_t end = std::numeric_limits<int64_t>::min();
    int found = 0;
    for (auto next = first; next != segments_.end() && found < size && cost < least; ++next) {
      const Segment& segment = next->second;
      if (segment.piece != kNoPiece) cost += eviction_cost(segment.piece).value_or(least);
      end = std::max(end, segment.users.end);
      found += segment.size;
    }
    if (found < size || (cost += wait_cost(end)) >= least) continue;
    best = first->first;
    least = cost;
  }
  return best;
}

std::vector<PieceId> LocalSpace::pieces_in(int address, int size) const {
  std::vector<PieceId> pieces;
  for (auto next = segments_.find(address); next != segments_.end() && next->first < address + size; ++next) {
    if (next->second.piece != kNoPiece) pieces.push_back(next->second.piece);
  }
  return pieces;
}

Users LocalSpace::take(int address, int size, PieceId piece) {
  Users earlier;
  cursor_ = address + size;
  for (auto next = std::prev(segments_.upper_bound(address)); next != segments_.end() && next->first < cursor_;) {
    const auto [start, segment] = *next;
    earlier.add(segment.users);
    next = segments_.erase(next);
    if (start < address) segments_[start] = {address - start, kNoPiece, segment.users};
    if (start + segment.size > cursor_) segments_[cursor_] = {start + segment.size - cursor_, kNoPiece, segment.users};
  }
  segments_[address] = {size, piece};
  return earlier;
}

void LocalSpace::release(int address) {
  // Larger segments stay apart, to remember since when each has been free.
  constexpr int kSmall = 48;
  auto own = segments_.find(address);
  own->second.piece = kNoPiece;
  const auto join_next = [&](auto first) {
    const auto second = std::next(first);
    if (second == segments_.end() || first->second.piece != kNoPiece || second->second.piece != kNoPiece) return;
    if (first->second.size + second->second.size > kSmall) return;
    first->second.size += second->second.size;
    first->second.users.add(second->second.users);
    segments_.erase(second);
  };
  join_next(own);
  if (own != segments_.begin()) join_next(std::prev(own));
}

}  // namespace systola::int8
