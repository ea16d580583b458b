#include "compiler/int8/calibrate/correlations.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/integers.h"

namespace systola::int8 {
namespace {

/// These bound the time, which grows with both.
constexpr int kMostColumns = 384;
constexpr int64_t kWantedRows = 3000;

/// A tile that several products share cannot be rounded to suit each.
bool has_own_tiles(const Stage& stage, int lanes) {
  if (stage.work != Work::Tiles) return false;
  std::vector<int> uses(stage.weights.size() / lanes / lanes);
  for (const std::vector<Product>& products : stage.products) {
    for (const Product& product : products) {
      if (++uses[product.tile] > 1) return false;
    }
  }
  return true;
}

/// Turns the sums of the columns' products into shares, and gives the sum over the columns of the error that is left.
double find_shares(ColumnGroup& group, int64_t rows) {
  // The fewer the rows, the more of what they show is chance.
  constexpr double kLeastDamping = 0.02;
  const double damping = kLeastDamping + static_cast<double>(group.size) / static_cast<double>(2 * rows + 1);
  const int64_t size = group.size;
  std::vector<float> squares;
  for (int64_t k = 0; k < size; ++k) {
    float& square = group.shares[k * size + k];
    square = square > 0 ? static_cast<float>(square * (1 + damping)) : 1;
    squares.push_back(square);
  }
  if (!factorise(group.shares.data(), group.size) ||
      !std::ranges::all_of(group.shares, [](float share) { return std::isfinite(share); })) {
    std::ranges::fill(group.shares, 0);
    return group.size;
  }
  double left = 0;
  for (int64_t k = 0; k < size; ++k) {
    float* row = &group.shares[k * size];
    const float pivot = row[k];
    left += pivot * pivot / squares[k];
    for (int64_t m = k; m < size; ++m) row[m] /= pivot;
  }
  return left;
}

}  // namespace

Correlator::Correlator(const StageNetwork& network, const StageEvaluator& evaluator, int64_t samples)
    : stages_(network.stages.size()), pickers_(network.stages.size()) {
  for (int stage = 0; stage < std::ssize(stages_); ++stage) {
    if (samples == 0 || !has_own_tiles(network.stages[stage], network.lanes)) continue;
    stages_[stage].panels = evaluator.panels(stage);
    for (const Panel& panel : stages_[stage].panels) {
      const int64_t rows = samples * std::ssize(panel.pixels);
      // A step that shared a factor with the picture's width would keep to a few of its columns.
      Picker& picker = pickers_[stage].emplace_back(Picker{static_cast<int>(std::max<int64_t>(rows / kWantedRows, 1))});
      while (std::gcd<int64_t>(picker.step, std::ssize(panel.pixels)) > 1) ++picker.step;
      std::vector<ColumnGroup>& groups = stages_[stage].groups.emplace_back();
      if (panel.depth == 0) continue;
      const int size = ceil_div(panel.depth, ceil_div(panel.depth, kMostColumns));
      for (int first = 0; first < panel.depth && rows >= size; first += size) {
        const int own = std::min(size, panel.depth - first);
        groups.push_back({first, own, std::vector<float>(static_cast<size_t>(own) * own)});
      }
    }
  }
}

void Correlator::see_rows(int stage, int panel, const MatrixView& rows) {
  if (pickers_[stage].empty()) return;
  Picker& picker = pickers_[stage][panel];
  const int count = picker.next < rows.rows ? ceil_div(rows.rows - picker.next, picker.step) : 0;
  for (ColumnGroup& group : stages_[stage].groups[panel]) {
    if (count == 0) break;
    add_column_products({rows.data + int64_t{picker.next} * rows.stride + group.first, count, group.size,
                         count > 1 ? rows.stride * picker.step : rows.stride},
                        group.shares.data());
  }
  picker.picked += count;
  picker.next += count * picker.step - rows.rows;
}

std::vector<StageCorrelations> Correlator::finish() {
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    double left = 0;
    double columns = 0;
    for (size_t panel = 0; panel < pickers_[stage].size(); ++panel) {
      for (ColumnGroup& group : stages_[stage].groups[panel]) {
        left += find_shares(group, pickers_[stage][panel].picked);
        columns += group.size;
      }
    }
    stages_[stage] = columns > 0 ? std::move(stages_[stage]) : StageCorrelations();
    if (columns > 0) stages_[stage].error_left = left / columns;
  }
  return std::move(stages_);
}

}  // namespace systola::int8
