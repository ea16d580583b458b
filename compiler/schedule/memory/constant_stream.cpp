#include "compiler/schedule/memory/constant_stream.h"

#include <algorithm>

#include "compiler/schedule/cost/scoreboard_model.h"
#include "support/error.h"

namespace systola {

ConstantStream::ConstantStream(const Target& target, Extent dram, Extent ring, int64_t chunk_vectors, bool preloaded)
    : target_(target),
      dram_(dram),
      ring_base_(ring.begin),
      ring_vectors_(ring.size()),
      chunk_vectors_(chunk_vectors),
      preloaded_(preloaded) {
  image_.reserve(dram.size() * target.vector_bytes());
}

Extent ConstantStream::append(std::span<const Scalar> vectors, bool divisible) {
  const int64_t begin = dram_.begin + std::ssize(image_) / target_.vector_bytes();
  const Extent extent{begin, begin + std::ssize(vectors) / target_.array_size};
  SYSTOLA_CHECK(extent.end <= dram_.end, "the constants outgrow the {} vectors planned for them", dram_.size());
  const Bytes bytes = target_.types.activation.store(vectors);
  image_.insert(image_.end(), bytes.begin(), bytes.end());
  for (int64_t next = extent.begin; next < extent.end;) {
    const int64_t wanted = divisible ? 1 : extent.size();
    if (!open_ || chunks_.back().dram.size() + wanted > chunk_vectors_) chunks_.push_back({{next, next}});
    open_ = true;
    Extent& chunk = chunks_.back().dram;
    next = chunk.end = divisible ? std::min(extent.end, chunk.begin + chunk_vectors_) : extent.end;
  }
  return extent;
}

Extent ConstantStream::load_tail(Extent extent, Assembler& assembler) {
  if (preloaded_) return extent;
  Chunk& chunk =
      *std::partition_point(chunks_.begin(), chunks_.end(), [&](const Chunk& c) { return c.dram.end < extent.end; });
  if (chunk.position < 0 || chunk.position + ring_vectors_ < head_) {
    // A load that shared one of the scoreboard's chunks with its neighbour would hold up that one's readers.
    if (ring_vectors_ % kHazardChunk == 0) head_ = round_up<int64_t>(head_, kHazardChunk);
    if (head_ % ring_vectors_ + chunk.dram.size() > ring_vectors_) head_ = round_up(head_, ring_vectors_);
    chunk.position = head_;
    head_ += chunk.dram.size();
    assembler.move(Flow::Dram1ToLocal, {ring_base_ + chunk.position % ring_vectors_}, {chunk.dram.begin},
                   chunk.dram.size());
  }
  const int64_t shift = ring_base_ + chunk.position % ring_vectors_ - chunk.dram.begin;
  return {std::max(extent.begin, chunk.dram.begin) + shift, extent.end + shift};
}

uint32_t ConstantStream::load(Extent extent, Assembler& assembler) {
  const Extent local = load_tail(extent, assembler);
  SYSTOLA_CHECK(local.size() == extent.size(), "{} constants do not fit a ring of {}", extent.size(), ring_vectors_);
  return static_cast<uint32_t>(local.begin);
}

}  // namespace systola
