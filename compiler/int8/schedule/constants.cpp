#include "compiler/int8/schedule/constants.h"

#include <llvm/Support/xxhash.h>

#include <algorithm>

namespace systola::int8 {

ConstantPool::ConstantPool(int lanes, int piece_vectors, std::vector<Piece>& pieces)
    : lanes_(lanes), piece_bytes_(lanes_ * piece_vectors), pieces_(pieces) {}

std::vector<PieceAddress> ConstantPool::add(std::span<const std::span<const int8_t>> items) {
  std::vector<PieceAddress> addresses(items.size());
  for (size_t first = 0, end = 0; first < items.size(); first = end) {
    const size_t start = bytes_.size();
    do {
      addresses[end].offset = static_cast<int>((bytes_.size() - start) / lanes_);
      bytes_.insert(bytes_.end(), items[end].begin(), items[end].end());
    } while (++end < items.size() && bytes_.size() - start + items[end].size() <= piece_bytes_);
    const PieceId piece = close(start);
    for (size_t item = first; item < end; ++item) addresses[item].piece = piece;
  }
  return addresses;
}

PieceId ConstantPool::add_piece(std::span<const int8_t> values) { return add(std::span(&values, 1)).front().piece; }

PieceId ConstantPool::close(size_t start) {
  const llvm::ArrayRef<uint8_t> own = llvm::ArrayRef(bytes_).drop_front(start);
  const uint64_t hash = llvm::xxHash64(own);
  for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known) {
    const Piece& piece = pieces_[known->second];
    if (own != llvm::ArrayRef(bytes_).slice(piece.home->vector * lanes_, piece.size * lanes_)) continue;
    bytes_.resize(start);
    return known->second;
  }
  const auto id = static_cast<PieceId>(pieces_.size());
  pieces_.push_back({static_cast<int>(own.size() / lanes_), DramAddress{1, static_cast<int64_t>(start / lanes_)}});
  by_hash_.emplace(hash, id);
  return id;
}

}  // namespace systola::int8
