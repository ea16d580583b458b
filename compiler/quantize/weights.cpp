#include "compiler/quantize/weights.h"

#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "compiler/ir/tables.h"

namespace systola {
namespace {

size_t count_products(const Contraction<float>& contraction) {
  size_t count = 0;
  for (const std::vector<Product>& products : contraction.products) count += products.size();
  return count;
}

constexpr float kNone = std::numeric_limits<float>::max();

void add_magnitudes(const float* weights, float factor, int lanes, float* __restrict total, float* __restrict largest,
                    float* __restrict smallest) {
  for (int j = 0; j < lanes; ++j) {
    const float magnitude = std::abs(weights[j] * factor);
    total[j] += magnitude;
    largest[j] = std::max(largest[j], magnitude);
    smallest[j] = std::min(smallest[j], magnitude > 0 ? magnitude : kNone);
  }
}

/// Bounds what one pixel of a block receives. Taps often share out the pixels, as in a transposition or a Resize, so
/// the sum over all of them can be far too large.
class ColumnTotals {
 public:
  ColumnTotals(const LayerOutline& outline, int lanes)
      : outline_(outline), lanes_(lanes), reach_(reach_of(outline)), by_tap_(outline.taps.size()) {}

  float* of_tap(int tap) {
    if (by_tap_[tap].empty()) {
      by_tap_[tap].resize(lanes_);
      taps_.push_back(tap);
    }
    return by_tap_[tap].data();
  }

  void finish_block(float* totals) {
    if (taps_ != counted_taps_) count_overlap();
    for (int j = 0; j < lanes_; ++j) {
      float sum = 0;
      float largest = 0;
      for (const int tap : taps_) {
        sum += by_tap_[tap][j] * static_cast<float>(reach_[tap].most);
        largest = std::max(largest, by_tap_[tap][j]);
      }
      totals[j] = std::min(sum, largest * static_cast<float>(overlap_));
    }
    for (const int tap : std::exchange(taps_, {})) by_tap_[tap].clear();
  }

 private:
  void count_overlap() {
    std::vector<int> hits(outline_.pixels);
    for (const int tap : taps_) for_each_pixel_pair(outline_.taps[tap], [&](int64_t, int64_t out) { ++hits[out]; });
    overlap_ = std::ranges::max(hits);
    counted_taps_ = taps_;
  }

  const LayerOutline& outline_;
  int lanes_;
  std::vector<Reach> reach_;
  std::vector<LaneValues> by_tap_;
  std::vector<int> taps_;  ///< that this block uses
  std::vector<int> counted_taps_;
  int overlap_ = 0;  ///< the most times that those reach one pixel
};

/// Rounds a tile for every product, since the scales differ from block to block, and shares again the tiles that were
/// shared and have stayed equal.
class TileRounder {
 public:
  TileRounder(const TiledLayer& layer, size_t lanes, const LaneValues& column_scales, const Grid& grid)
      : lanes_(lanes),
        grid_(grid),
        gains_(column_scales.size()),
        drift_(column_scales.size()),
        errors_(lanes),
        squares_(lanes),
        uses_(layer.contraction.tiles.size() / (lanes * lanes)) {
    std::ranges::transform(column_scales, gains_.begin(), [](double scale) { return 1 / scale; });
    for (const std::vector<Product>& products : layer.contraction.products) {
      for (const Product& product : products) ++uses_[product.tile];
    }
    tiles_.reserve(std::min(count_products(layer.contraction), 2 * uses_.size()) * lanes * lanes);
  }

  /// Says whether the row completes a tile.
  bool add_row(const float* weights, size_t first_column, double input_scale, double stored_mean) {
    if (rows_ == 0) tiles_.resize(tiles_.size() + lanes_ * lanes_);
    Scalar* rounded = &tiles_[tiles_.size() - (lanes_ - rows_) * lanes_];
    const Grid grid = grid_;  // a copy, which the stores below cannot alias
    for (size_t j = 0; j < lanes_; ++j) {
      const double exact = weights[j] * input_scale * gains_[first_column + j];
      rounded[j] = grid.scalar(exact);
      const double error = exact - grid.real(rounded[j]);
      drift_[first_column + j] += error * stored_mean;
      errors_[j] += error * error;
      squares_[j] += exact * exact;
    }
    if (++rows_ == lanes_) rows_ = 0;
    return rows_ == 0;
  }

  /// The index of the tile that the last N rows make.
  int end_tile(int original) {
    const size_t size = lanes_ * lanes_;
    const auto index = static_cast<int>(tiles_.size() / size - 1);
    if (uses_[original] == 1) return index;
    const auto [entry, is_new] =
        shared_.try_emplace(std::vector(tiles_.end() - static_cast<int64_t>(size), tiles_.end()), index);
    if (!is_new) tiles_.resize(tiles_.size() - size);
    return entry->second;
  }

  RoundedWeights finish(std::vector<std::vector<Product>> products) {
    const double errors = std::accumulate(errors_.begin(), errors_.end(), 0.0);
    const double squares = std::accumulate(squares_.begin(), squares_.end(), 0.0);
    return {{std::move(products), std::move(tiles_), std::vector<Scalar>(drift_.size())},
            LaneValues(drift_.begin(), drift_.end()),
            squares > 0 ? std::sqrt(errors / squares) : 0};
  }

 private:
  size_t lanes_;
  Grid grid_;
  std::vector<double> gains_;
  std::vector<double> drift_;
  std::vector<double> errors_;  ///< squared, by lane so that lanes can be added side by side
  std::vector<double> squares_;
  std::vector<int> uses_;
  std::vector<Scalar> tiles_;
  std::map<std::vector<Scalar>, int> shared_;
  size_t rows_ = 0;  ///< of the last tile so far
};

}  // namespace

std::vector<Reach> reach_of(const LayerOutline& outline) {
  std::vector<Reach> reach;
  std::vector<int> hits(outline.pixels);
  for (const Tap& tap : outline.taps) {
    Reach& counts = reach.emplace_back();
    int64_t total = 0;
    int reached = 0;
    for_each_pixel_pair(tap, [&](int64_t, int64_t out) {
      reached += hits[out] == 0 ? 1 : 0;
      counts.most = std::max(counts.most, ++hits[out]);
      ++total;
    });
    for_each_pixel_pair(tap, [&](int64_t, int64_t out) { hits[out] = 0; });
    counts.mean = static_cast<float>(total) / static_cast<float>(outline.pixels);
    counts.is_total = reached == outline.pixels;
  }
  return reach;
}

int most_reach(const std::vector<Source>& sources, const std::vector<Reach>& reach) {
  int most = 0;
  for (const Source& source : sources) {
    if (source.tap >= 0) most = std::max(most, reach[source.tap].most);
  }
  return most;
}

Columns summarize_columns(const TiledLayer& layer, int lanes, const BufferLanes& factors) {
  const size_t count = size_t{1} * layer.outline.blocks * lanes;
  Columns columns{LaneValues(count), LaneValues(count), LaneValues(count, kNone)};
  ColumnTotals totals(layer.outline, lanes);
  size_t first_column = 0;
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    if (row.first_column != first_column)
      totals.finish_block(&columns.total[std::exchange(first_column, row.first_column)]);
    add_magnitudes(row.weights, factors[row.source][row.lane], lanes, totals.of_tap(row.tap),
                   &columns.largest[first_column], &columns.smallest[first_column]);
  });
  totals.finish_block(&columns.total[first_column]);
  return columns;
}

RoundedWeights round_weights(const TiledLayer& layer, int lanes, const BufferLanes& input_scales,
                             const LaneValues& column_scales, const BufferLanes& input_means, const Grid& grid) {
  TileRounder rounder(layer, lanes, column_scales, grid);
  const std::vector<Reach> reach = reach_of(layer.outline);
  std::vector<std::vector<Product>> products(layer.outline.blocks);
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    const double scale = input_scales[row.source][row.lane];
    const double mean = input_means.empty() ? 0 : input_means[row.source][row.lane] * reach[row.tap].mean;
    if (!rounder.add_row(row.weights, row.first_column, scale, mean / scale)) return;
    const size_t block = row.first_column / lanes;
    const Product& original = layer.contraction.products[block][products[block].size()];
    products[block].push_back({original.source, rounder.end_tile(original.tile)});
  });
  return rounder.finish(std::move(products));
}

}  // namespace systola
