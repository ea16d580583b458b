#pragma once

// A stage's products as a few large products of matrices, which a tuned library makes many times as fast as tile by
// tile.

#include <vector>

#include "compiler/int8/ir/stages.h"
#include "compiler/ir/evaluate_tiled.h"

namespace systola::int8 {

/// The columns of a panel's left matrix that one source fills: its first `width` lanes, since the rest weigh nothing.
struct Strip {
  BufferId buffer = 0;
  int block = 0;
  int reads = 0;  ///< index into the panel's
  int first_column = 0;
  int width = 0;
};

/// Row r is the sum of the pixels from inputs[starts[r]] to before inputs[starts[r + 1]].
struct RowReads {
  std::vector<int> starts;
  std::vector<int> inputs;
};

/// Blocks that read the same sources at the same pixels. Its left matrix has a row for each pixel and `depth` columns,
/// and its right one has N columns for each block.
struct Panel {
  std::vector<int> pixels;
  std::vector<int> blocks;
  std::vector<Strip> strips;  ///< those of one block of a buffer follow each other
  std::vector<RowReads> reads;
  std::vector<int> products;  ///< for each block and each strip, an index into the block's products
  int depth = 0;

  int product(size_t block, size_t strip) const { return products[block * strips.size() + strip]; }
  /// How many rows to take at a time, so that they stay in the processor's cache.
  int rows_at_a_time() const;
};

/// For a stage that works on the array. Each product is in one panel.
std::vector<Panel> make_panels(const Stage& stage, int lanes);

/// The right matrix. `tables` matter only to computed tiles.
std::vector<float> panel_weights(const StageNetwork& network, const Stage& stage, const Panel& panel,
                                 const std::vector<Table>& tables);

/// Fills `rows` with `count` rows of the left matrix.
void gather_rows(const StageNetwork& network, const Panel& panel, const std::vector<Table>& tables, int first,
                 int count, std::vector<float>& rows);

/// The transpose of `gather_rows`: adds each row to the vectors that it is gathered from, in the tables that are there.
void scatter_rows(const StageNetwork& network, const Panel& panel, const std::vector<float>& rows, int first, int count,
                  std::vector<Table>& tables);

/// Where a vector begins in its buffer's table.
inline int64_t vector_at(const StageNetwork& network, BufferId buffer, int64_t block, int64_t pixel) {
  return (block * network.buffers[buffer].pixels + pixel) * network.lanes;
}

}  // namespace systola::int8
