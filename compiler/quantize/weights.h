#pragma once

// Walks over the weights of a contraction. A column is all the weights that feed one output lane.

#include <vector>

#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"

namespace systola {

/// How many times a tap reaches a pixel of its layer.
struct Reach {
  bool is_total = false;  ///< it reaches every pixel
  int most = 0;
  float mean = 0;
};

/// For each tap.
std::vector<Reach> reach_of(const LayerOutline& outline);

/// The most times that any of the sources reaches one pixel.
int most_reach(const std::vector<Source>& sources, const std::vector<Reach>& reach);

/// The N weights from one input lane into one block.
struct WeightRow {
  int tap = 0;
  BufferId source = 0;
  size_t lane = 0;          ///< of the source, counted across blocks
  size_t first_column = 0;  ///< counted the same way
  const float* weights = nullptr;
};

template <typename Visit>
void for_each_weight_row(const TiledLayer& layer, size_t lanes, Visit visit) {
  const Contraction<float>& contraction = layer.contraction;
  for (size_t block = 0; block < contraction.products.size(); ++block) {
    for (const Product& product : contraction.products[block]) {
      const Source& source = product.source;
      for (size_t i = 0; i < lanes; ++i) {
        visit(WeightRow{source.tap, layer.outline.taps[source.tap].source, source.block * lanes + i, block * lanes,
                        &contraction.tiles[(product.tile * lanes + i) * lanes]});
      }
    }
  }
}

/// The magnitudes in each column, each weight being multiplied by a factor of the lane that it reads.
struct Columns {
  LaneValues total;  ///< over the terms of one pixel, at most
  LaneValues largest;
  LaneValues smallest;  ///< apart from zeros

  /// A copy or an average: one magnitude, which a suitable scale makes exact.
  bool is_uniform(size_t column) const { return largest[column] > 0 && smallest[column] >= largest[column] * 0.9999F; }
  bool is_copy(size_t column) const { return largest[column] > 0 && total[column] <= largest[column] * 1.0001F; }
};

Columns summarize_columns(const TiledLayer& layer, int lanes, const BufferLanes& factors);

struct RoundedWeights {
  Contraction<Scalar> contraction;  ///< with a bias of zero
  /// What rounding takes from each column's sum, in the machine's units, when the inputs are at their means.
  LaneValues drift;
  double loss = 0;  ///< the RMS of the rounding errors over that of the weights
};

/// Each weight becomes weight * its input's scale / its column's scale. `input_means` may be empty.
RoundedWeights round_weights(const TiledLayer& layer, int lanes, const BufferLanes& input_scales,
                             const LaneValues& column_scales, const BufferLanes& input_means, const Grid& grid);

}  // namespace systola
