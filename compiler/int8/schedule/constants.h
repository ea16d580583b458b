#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/int8/schedule/operations.h"
#include "support/integers.h"

namespace systola::int8 {

/// Lays constants out in DRAM1, as pieces. Equal pieces are stored once, and so may stay in local memory.
class ConstantPool {
 public:
  /// Items are packed into pieces of up to `piece_vectors`, which are added to `pieces`.
  ConstantPool(int lanes, int piece_vectors, std::vector<Piece>& pieces);

  /// Each item is a whole number of vectors, and stays together. They should come in the order of their use.
  std::vector<PieceAddress> add(std::span<const std::span<const int8_t>> items);

  PieceId add_piece(std::span<const int8_t> values);

  Bytes take_bytes() { return std::move(bytes_); }

 private:
  /// Makes a piece of the bytes from `start` on.
  PieceId close(size_t start);

  size_t lanes_;
  size_t piece_bytes_;
  std::vector<Piece>& pieces_;
  Bytes bytes_;
  std::unordered_multimap<uint64_t, PieceId> by_hash_;
};

}  // namespace systola::int8
