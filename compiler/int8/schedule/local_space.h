#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/int8/schedule/operations.h"

namespace systola::int8 {

/// Instructions of one stream keep their order. Each Drain and LoadTable belongs to the unit that it serves.
enum class Stream : uint8_t { Constants, Inputs, Stores, Array, Window };
constexpr size_t kStreamCount = 5;

constexpr int32_t kNoStep = -1;

/// Who last touched some vectors.
struct Users {
  std::array<int32_t, kStreamCount> steps{kNoStep, kNoStep, kNoStep, kNoStep, kNoStep};
  int64_t end = INT32_MIN;  ///< roughly when they are all done

  void add(const Users& other);
};

/// Local memory as a row of segments, each of which is free or holds a piece.
class LocalSpace {
 public:
  struct Segment {
    int size = 0;
    PieceId piece = kNoPiece;
    Users users;
  };

  /// What it costs to push a piece out, or nothing if it must stay.
  using EvictionCost = std::function<std::optional<double>(PieceId)>;
  /// What it costs to wait for users that end in this cycle.
  using WaitCost = std::function<double(int64_t)>;

  explicit LocalSpace(int depth) : segments_{{0, {depth}}} {}

  /// The cheapest address for so many vectors.
  std::optional<int> find(int size, const EvictionCost& eviction_cost, const WaitCost& wait_cost) const;

  /// The pieces that are in the way.
  std::vector<PieceId> pieces_in(int address, int size) const;

  /// The vectors must be free. Gives their earlier users.
  Users take(int address, int size, PieceId piece);

  void release(int address);

  Users& users(int address) { return segments_.at(address).users; }

 private:
  std::map<int, Segment> segments_;  ///< by address
  int cursor_ = 0;                   ///< just past the latest piece
};

}  // namespace systola::int8
