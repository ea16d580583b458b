#include "compiler/int8/schedule/sweeps.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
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

class Sweeper {
 public:
  /// `births` has, for each buffer, the stage that makes it, or -1.
  Sweeper(const DigitNetwork& network, const DigitStage& stage, const std::vector<int>& births)
      : network_(network), stage_(stage), births_(births), lanes_(network.lanes) {}

  SweptStage run(ConstantPool& pool) {
    for (int block = 0; block < stage_.outline.blocks; ++block) {
      std::vector<Pass> passes = stage_.passes[block];
      std::ranges::stable_sort(passes, {}, [&](const Pass& pass) {
        return std::tuple(births_[buffer_of(pass)], buffer_of(pass), pass.source.block);
      });
      std::vector<Sweep>& sweeps = swept_.sweeps.emplace_back();
      if (stage_.work == Work::Filter) {
        add_filters(passes, sweeps);
      } else {
        for (const Pass& pass : passes) sweeps.push_back(plain_sweep(pass));
      }
      swept_.parameters.push_back(keep(parameter_rows(std::span(stage_.parameters).subspan(block * lanes_, lanes_))));
    }

    const std::vector<PieceAddress> addresses = pool.add(items_);
    for (std::vector<Sweep>& sweeps : swept_.sweeps) {
      for (Sweep& sweep : sweeps) {
        if (sweep.constants.piece != kNoPiece) sweep.constants = addresses[sweep.constants.piece];
      }
    }
    for (PieceAddress& parameters : swept_.parameters) parameters = addresses[parameters.piece];
    for (size_t first = 0; first < stage_.table.size(); first += kTableEntries / 2) {
      swept_.table.push_back(
          {pool.add_piece(table_rows(std::span(stage_.table).subspan(first, kUsedEntries), lanes_))});
    }
    return std::move(swept_);
  }

 private:
  BufferId buffer_of(const Pass& pass) const { return stage_.outline.taps[pass.source.tap].source; }

  /// Until the pool has them all, an item's number stands in for its piece.
  PieceAddress add_item(std::span<const int8_t> values) {
    items_.push_back(values);
    swept_.constant_vectors += static_cast<int64_t>(values.size() / lanes_);
    return {static_cast<PieceId>(items_.size()) - 1};
  }

  PieceAddress keep(Values values) { return add_item(kept_.emplace_back(std::move(values))); }

  int add_pattern(Pattern pattern) {
    swept_.patterns.push_back(std::move(pattern));
    return static_cast<int>(swept_.patterns.size()) - 1;
  }

  Sweep plain_sweep(const Pass& pass) {
    const auto [pattern, is_new] = plain_patterns_.try_emplace(pass.source.tap);
    if (is_new) pattern->second = add_pattern(plain_pattern(stage_.outline.taps[pass.source.tap]));
    Sweep sweep{pattern->second, pass};
    if (stage_.work == Work::Tiles) {
      const auto [tile, is_first_use] = tiles_.try_emplace(pass.tile);
      if (is_first_use) tile->second = add_tile(pass.tile);
      std::tie(sweep.constants, sweep.lanes) = tile->second;
    } else if (stage_.work == Work::ComputedTiles) {
      sweep.lanes = stage_.computed_tiles[pass.tile].columns;
    } else if (stage_.work == Work::LaneMaximum) {
      const int channels = network_.buffers[buffer_of(pass)].channels;
      sweep.lanes = std::clamp(channels - pass.source.block * network_.lanes, 1, network_.lanes);
    }
    return sweep;
  }

  /// Its last columns are left out if they are zero.
  std::pair<PieceAddress, int> add_tile(size_t tile) {
    const std::span<const int8_t> weights = std::span(stage_.weights).subspan(tile * lanes_ * lanes_, lanes_ * lanes_);
    size_t used = weights.size();
    while (used > 1 && weights[used - 1] == 0) --used;
    return {add_item(weights.first(round_up(used, lanes_))), static_cast<int>(ceil_div(used, lanes_))};
  }

  void add_filters(const std::vector<Pass>& passes, std::vector<Sweep>& sweeps) {
    std::map<std::tuple<int, BufferId, int, int, int, bool>, std::vector<Pass>> alike;
    for (const Pass& pass : passes) {
      const BufferId buffer = buffer_of(pass);
      alike[{births_[buffer], buffer, pass.source.block, pass.digit, pass.zero_point, pass.is_high}].push_back(pass);
    }
    for (const auto& [key, own] : alike) {
      for (const auto& [pattern, members] : filters_of(own)) {
        Values weights;
        for (const int member : members) {
          const auto row = std::span(stage_.weights).subspan(own[member].tile * lanes_, lanes_);
          weights.insert(weights.end(), row.begin(), row.end());
        }
        sweeps.push_back({pattern, own[members.front()], keep(std::move(weights))});
      }
    }
  }

  /// Each is a pattern, and the passes that it joins.
  using Filters = std::vector<std::pair<int, std::vector<int>>>;

  const Filters& filters_of(const std::vector<Pass>& passes) {
    std::vector<const Tap*> taps;
    taps.reserve(passes.size());
    for (const Pass& pass : passes) taps.push_back(&stage_.outline.taps[pass.source.tap]);
    const auto [filters, is_new] = filters_.try_emplace(taps);
    if (is_new) {
      for (FilterPattern& found : filter_patterns(taps, stage_.outline.pixels)) {
        filters->second.emplace_back(add_pattern(std::move(found.pattern)), std::move(found.members));
      }
    }
    return filters->second;
  }

  const DigitNetwork& network_;
  const DigitStage& stage_;
  const std::vector<int>& births_;
  size_t lanes_;
  SweptStage swept_;
  std::vector<std::span<const int8_t>> items_;
  std::deque<Values> kept_;
  std::map<int, int> plain_patterns_;
  std::map<int, std::pair<PieceAddress, int>> tiles_;
  std::map<std::vector<const Tap*>, Filters> filters_;
};

}  // namespace

std::vector<SweptStage> sweep_stages(const DigitNetwork& network, ConstantPool& pool) {
  std::vector<int> births(network.buffers.size(), -1);
  std::vector<SweptStage> swept;
  for (const DigitStage& stage : network.stages) {
    births[stage.result] = static_cast<int>(swept.size());
    swept.push_back(Sweeper(network, stage, births).run(pool));
  }
  return swept;
}

}  // namespace systola::int8
