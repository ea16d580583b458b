#pragma once

#include <vector>

#include "compiler/int8/schedule/sweeps.h"

namespace systola::int8 {

/// The pieces of a buffer: one for each chunk of each plane.
struct BufferPieces {
  Cuts cuts;
  std::vector<PieceId> pieces;

  int chunks() const { return static_cast<int>(cuts.size()) - 1; }
  PieceId piece(int plane, int chunk) const { return pieces[plane * chunks() + chunk]; }

  PieceAddress locate(int plane, int pixel) const {
    const int chunk = chunk_of(cuts, pixel);
    return {piece(plane, chunk), pixel - cuts[chunk]};
  }
};

/// The tasks of every stage, in the order of stage, chunk and block.
std::vector<Task> write_tasks(const DigitNetwork& network, const std::vector<SweptStage>& swept,
                              const std::vector<BufferPieces>& buffers);

}  // namespace systola::int8
