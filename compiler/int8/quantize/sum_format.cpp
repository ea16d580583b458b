#include "compiler/int8/quantize/sum_format.h"

#include <algorithm>
#include <cmath>

#include "compiler/int8/calibrate/bounds.h"
#include "compiler/int8/quantize/drain.h"
#include "compiler/int8/quantize/table.h"
#include "compiler/ir/tables.h"
#include "support/error.h"
#include "support/text.h"

namespace systola::int8 {
namespace {

/// An input, less its zero point and with its low digit, stays below this.
constexpr double kLargestInput = 256;
/// How far rounding may move a weight, with its low digit and the errors that it takes on.
constexpr double kRoundingSlack = 3;

/// The most that the magnitudes of one lane's weights may add up to.
double capacity(bool is_high) { return std::ldexp(0.999, kAccumulatorBits - 1) / kLargestInput / (is_high ? 256 : 1); }

/// One lane's weights, times the scales of their inputs.
struct Column {
  double peak = 0;
  double total = 0;  ///< of the magnitudes that go into one sum, over the peak
  double terms = 0;
  int lattice = 0;  ///< the weights are whole multiples of the peak over this; zero if they are of no such step

  double weight_sum(double levels) const { return levels * total + (lattice > 0 ? 0 : kRoundingSlack * terms); }
  /// The most that the peak can become.
  double most_levels(bool is_high) const {
    return peak == 0 ? kLargestWeight : std::min<double>(kLargestWeight, (capacity(is_high) - weight_sum(0)) / total);
  }
};

int find_lattice(const std::vector<float>& rows, int lanes, int lane, double peak) {
  constexpr double kTolerance = 1e-5;
  constexpr size_t kFirstFew = 4;
  std::vector<double> shares;
  for (size_t at = lane; at < rows.size() && shares.size() < kFirstFew; at += lanes) {
    if (rows[at] != 0 && std::abs(rows[at]) != peak) shares.push_back(rows[at] / peak);
  }
  for (int levels = 1; levels <= kLargestWeight; ++levels) {
    const auto is_whole = [&](double share) {
      return std::abs(share * levels - std::rint(share * levels)) <= kTolerance * levels;
    };
    if (!std::ranges::all_of(shares, is_whole)) continue;
    size_t at = lane;
    while (at < rows.size() && is_whole(rows[at] / peak)) at += lanes;
    if (at >= rows.size()) return levels;
    shares.push_back(rows[at] / peak);
  }
  return 0;
}

std::vector<Column> measure_columns(const StageContext& context) {
  const Stage& stage = context.stage();
  const int lanes = context.network.lanes;
  const size_t size = static_cast<size_t>(rows_of_a_product(stage, lanes)) * lanes;
  const std::vector<int> visits = most_visits(stage.outline);
  std::vector<Column> columns;
  std::vector<float> rows;
  for (const std::vector<Product>& products : stage.products) {
    rows.resize(products.size() * size);
    std::vector<float> peaks(lanes);
    std::vector<double> totals(lanes);
    double terms = 0;
    for (size_t index = 0; index < products.size(); ++index) {
      scale_weights(context, stage.weights, products[index], &rows[index * size]);
      const double times = visits[products[index].source.tap];
      for (size_t row = index * size; row < (index + 1) * size; row += lanes, terms += times) {
        for (int j = 0; j < lanes; ++j) {
          peaks[j] = std::max(peaks[j], std::abs(rows[row + j]));
          totals[j] += times * std::abs(rows[row + j]);
        }
      }
    }
    for (int j = 0; j < lanes; ++j) {
      const size_t lane = columns.size();
      const bool matters = peaks[j] > 0 && stage.gain[lane] != 0 && stage.low[lane] != stage.high[lane];
      columns.push_back(matters ? Column{peaks[j], totals[j] / peaks[j], terms, find_lattice(rows, lanes, j, peaks[j])}
                                : Column{.lattice = 1});
    }
  }
  return columns;
}

bool reads_two_digits(const StageContext& context) {
  const Stage& stage = context.stage();
  return std::ranges::any_of(stage.products, [&](const std::vector<Product>& products) {
    return std::ranges::any_of(products, [&](const Product& own) { return context.buffer_of(own.source).digits > 1; });
  });
}

/// The drain shifts sums by four bits at a time, so one that is just too large for a shift uses few of the bits after
/// the next. Smaller weights avoid that. Gives the factor, which is at least a quarter.
double factor_that_fills_a_shift(double accumulator) {
  const int shift = least_shift(accumulator);
  const double filled = accumulator / largest_sum(shift);
  return shift > 0 && filled < 0.25 ? 0.99 / (filled * (1 << kShiftUnit)) : 1;
}

SumFormat weighted_format(const StageContext& context, const std::vector<Reach>& reaches, bool has_wide_weights) {
  constexpr int kFewestLevels = 8;
  const Stage& stage = context.stage();
  const std::vector<Column> columns = measure_columns(context);
  const bool wants_low_digits = has_wide_weights || reads_two_digits(context);
  const bool is_high = std::ranges::all_of(columns, [&](const Column& column) {
    const int least = !wants_low_digits ? kLargestWeight : column.lattice > 0 ? column.lattice : kFewestLevels;
    return column.most_levels(true) >= least;
  });
  SumFormat format{{}, is_high, has_wide_weights && is_high};
  const double weight = is_high ? 256 : 1;
  for (const Column& column : columns) {
    double levels = std::floor(column.most_levels(is_high));
    if (levels < 1) refuse("layer \"{}\" sums more values than an accumulator holds", printable(stage.outline.name));
    const bool is_exact = column.lattice > 0 && levels >= column.lattice;
    const int lattice = is_exact ? column.lattice : 1;
    const auto sum_with = [&](double wanted) {
      levels = std::max(std::floor(wanted / lattice), 1.0) * lattice;
      return LaneSum{column.peak / levels / weight, 0, column.weight_sum(levels) * kLargestInput * weight, is_exact};
    };
    LaneSum sum = sum_with(levels);
    if (column.peak > 0 && (is_exact || format.has_wide_weights || (stage.curve && is_singular(*stage.curve)))) {
      sum = sum_with(levels * factor_that_fills_a_shift(largest_accumulator(sum, reaches[format.lanes.size()])));
    }
    format.lanes.push_back(sum);
  }
  return format;
}

SumFormat computed_format(const StageContext& context) {
  const Stage& stage = context.stage();
  const int lanes = context.network.lanes;
  std::vector<double> weight_sums;
  for (const std::vector<Product>& products : stage.products) {
    // Taps that serve different pixels, as those of different heads do, never meet in one sum.
    std::vector<int> terms(stage.outline.pixels);
    std::vector<int> uses(stage.outline.taps.size());
    for (const Product& product : products) ++uses[product.source.tap];
    for (size_t tap = 0; tap < uses.size(); ++tap) {
      if (uses[tap] > 0)
        for_each_pixel_pair(stage.outline.taps[tap], [&](int64_t, int64_t out) { terms[out] += uses[tap]; });
    }
    weight_sums.push_back((kLargestWeight + 1.0) * lanes * std::ranges::max(terms));
  }
  if (std::ranges::max(weight_sums) > capacity(false)) {
    refuse("layer \"{}\" sums more values than an accumulator holds", printable(stage.outline.name));
  }
  SumFormat format{{}, std::ranges::max(weight_sums) <= capacity(true)};
  const double weight = format.is_high ? 256 : 1;
  for (int block = 0; block < stage.outline.blocks; ++block) {
    LaneSum sum{.bound = weight_sums[block] * kLargestInput * weight};
    if (!stage.products[block].empty()) {
      const Product& first = stage.products[block].front();
      const ComputedTile& tile = stage.computed_tiles[first.tile];
      sum.unit = double{context.scales_of(first.source)[0]} *
                 context.buffers[tile.buffer].scales[static_cast<size_t>(tile.block) * lanes] / weight;
    }
    format.lanes.insert(format.lanes.end(), lanes, sum);
  }
  return format;
}

SumFormat maximum_format(const StageContext& context) {
  const Stage& stage = context.stage();
  SumFormat format;
  for (const std::vector<Product>& products : stage.products) {
    const Source& source = products.front().source;
    const int zero_point = context.buffer_of(source).zero_points[source.block];
    for (int j = 0; j < context.network.lanes; ++j) {
      const double scale = context.scales_of(source)[stage.work == Work::Maximum ? j : 0];
      format.lanes.push_back({scale / 65536,
                              static_cast<double>(maximum_term(word_of(static_cast<int8_t>(zero_point)))),
                              static_cast<double>(maximum_term(32767)), true});
    }
  }
  return format;
}

}  // namespace

void scale_weights(const StageContext& context, const std::vector<float>& weights, const Product& product,
                   float* __restrict rows) {
  const int64_t lanes = context.network.lanes;
  const float* scales = context.scales_of(product.source);
  const int used = channels_in(context.network, context.id_of(product.source), product.source.block);
  if (context.stage().work == Work::Filter) {
    for (int j = 0; j < lanes; ++j) rows[j] = j < used ? weights[product.tile * lanes + j] * scales[j] : 0;
    return;
  }
  const float* tile = &weights[product.tile * lanes * lanes];
  for (int i = 0; i < lanes; ++i) {
    const float scale = i < used ? scales[i] : 0;
    for (int j = 0; j < lanes; ++j) rows[i * lanes + j] = tile[i * lanes + j] * scale;
  }
}

SumFormat choose_sum_format(const StageContext& context, const std::vector<Reach>& reaches, bool has_wide_weights) {
  switch (context.stage().work) {
    case Work::Tiles:
    case Work::Filter: return weighted_format(context, reaches, has_wide_weights);
    case Work::ComputedTiles: return computed_format(context);
    default: return maximum_format(context);
  }
}

}  // namespace systola::int8
