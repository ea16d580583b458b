#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "compiler/schedule/writers/workspace.h"

namespace systola {

/// Writes the LoadWeights and MatMul instructions that leave a piece's sums in plane 0.
class ContractionWriter {
 public:
  explicit ContractionWriter(const Workspace& workspace) : work_(workspace) {}

  void write(const Piece& piece);

 private:
  struct Coverage;

  void write_product(const Piece& piece, const BlockProduct& product, Coverage& coverage);
  void fill_with_bias(const Piece& piece, int block, Coverage& coverage);
  void load_weights(const StoredTile& tile, Extent bias);
  void load_rows(Extent rows);

  const Workspace& work_;
  std::optional<std::pair<StoredTile, Extent>> loaded_;  ///< the tile and bias in the array
};

}  // namespace systola
