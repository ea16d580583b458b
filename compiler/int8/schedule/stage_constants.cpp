#include "compiler/int8/schedule/stage_constants.h"

#include <deque>
#include <map>
#include <span>
#include <utility>

namespace systola::int8 {
namespace {

using Values = std::vector<int8_t>;

Values parameter_rows(std::span<const LaneParameters> lanes) {
  Values rows(kParameterRows * lanes.size());
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    const auto bytes = pack_parameters(lanes[lane]);
    for (size_t row = 0; row < bytes.size(); ++row) rows[row * lanes.size() + lane] = bytes[row];
  }
  return rows;
}

Values table_rows(std::span<const Line> entries, size_t lanes) {
  Values rows;
  for (const Line& line : entries) {
    for (const int32_t number : {line.slope, line.intercept}) {
      for (int byte = 0; byte < kEntryBytes / 2; ++byte) rows.push_back(static_cast<int8_t>(number >> 8 * byte));
    }
  }
  rows.resize(round_up(rows.size(), lanes));
  return rows;
}

/// A stage's constants, in the order of their first use.
class Items {
 public:
  Items(const DigitStage& stage, size_t lanes) : stage_(stage), lanes_(lanes) {}

  void add_tile(Sweep& sweep) {
    const auto [tile, is_new] = tiles_.try_emplace(sweep.pass.tile, items_.size());
    if (is_new) items_.push_back(without_last_zeros(columns(sweep.pass.tile)));
    users_.emplace_back(&sweep.constants, tile->second);
    sweep.lanes = static_cast<int>(items_[tile->second].size() / lanes_);
  }

  void add_taps(Sweep& sweep, int taps) {
    Values weights;
    for (const size_t tile : std::span(sweep.tiles).first(taps)) {
      const auto row = std::span(stage_.weights).subspan(tile * lanes_, lanes_);
      weights.insert(weights.end(), row.begin(), row.end());
    }
    add(std::move(weights), sweep.constants);
  }

  void add(Values values, PieceAddress& user) {
    users_.emplace_back(&user, items_.size());
    items_.emplace_back(kept_.emplace_back(std::move(values)));
  }

  /// Gives each user its address, and returns the number of vectors.
  int64_t place(ConstantPool& pool) const {
    const std::vector<PieceAddress> addresses = pool.add(items_);
    for (const auto& [user, item] : users_) *user = addresses[item];
    size_t bytes = 0;
    for (const std::span<const int8_t> item : items_) bytes += item.size();
    return static_cast<int64_t>(bytes / lanes_);
  }

 private:
  std::span<const int8_t> columns(size_t tile) {
    if (stage_.work == Work::Tiles) return std::span(stage_.weights).subspan(tile * lanes_ * lanes_, lanes_ * lanes_);
    Values& diagonal = kept_.emplace_back(lanes_ * lanes_);
    for (size_t lane = 0; lane < lanes_; ++lane) diagonal[lane * lanes_ + lane] = stage_.weights[tile * lanes_ + lane];
    return diagonal;
  }

  std::span<const int8_t> without_last_zeros(std::span<const int8_t> columns) const {
    size_t used = columns.size();
    while (used > 1 && columns[used - 1] == 0) --used;
    return columns.first(round_up(used, lanes_));
  }

  const DigitStage& stage_;
  size_t lanes_;
  std::vector<std::span<const int8_t>> items_;
  std::deque<Values> kept_;
  std::map<int, size_t> tiles_;  ///< the item of each
  std::vector<std::pair<PieceAddress*, size_t>> users_;
};

}  // namespace

void add_constants(const DigitStage& stage, int lanes, SweptStage& swept, ConstantPool& pool) {
  Items items(stage, lanes);
  std::span parameters(stage.parameters);
  for (SweptBlock& block : swept.blocks) {
    for (Sweep& sweep : block.sweeps) {
      if (stage.work != Work::Tiles && stage.work != Work::Filter) break;
      block.unit == Unit::Array ? items.add_tile(sweep) : items.add_taps(sweep, swept.patterns[sweep.pattern].taps);
    }
    items.add(parameter_rows(parameters.first(lanes)), block.parameters);
    parameters = parameters.subspan(lanes);
  }
  swept.constant_vectors = items.place(pool);
  for (size_t first = 0; first < stage.table.size(); first += kTableEntries / 2) {
    swept.table.push_back({pool.add_piece(table_rows(std::span(stage.table).subspan(first, kUsedEntries), lanes))});
  }
}

}  // namespace systola::int8
