#include "compiler/int8/quantize/ties.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/tables.h"

namespace systola::int8 {
namespace {

bool is_maximum(const Stage& stage) { return stage.work == Work::Maximum || stage.work == Work::LaneMaximum; }

bool channels_equal(const StageNetwork& network, const Stage& stage, const LaneValues& values, float value) {
  return std::all_of(values.begin(), values.begin() + network.buffers[stage.result].channels,
                     [&](float other) { return other == value; });
}

/// For a stage whose weights are zeros and ones, whether any of its sums has two terms.
bool sums_values(const StageNetwork& network, const Stage& stage) {
  const size_t lanes = network.lanes;
  const size_t rows = stage.work == Work::Tiles ? lanes : 1;
  for (const std::vector<Product>& products : stage.products) {
    std::vector<float> terms(stage.outline.pixels * lanes);
    for (const auto& [source, tile] : products) {
      std::vector<float> own(lanes);
      for (size_t at = 0; at < rows * lanes; ++at) own[at % lanes] += stage.weights[tile * rows * lanes + at];
      for_each_pixel_pair(stage.outline.taps[source.tap], [&](int64_t, int64_t out) {
        for (size_t j = 0; j < lanes; ++j) terms[out * lanes + j] += own[j];
      });
    }
    if (llvm::any_of(terms, [](float count) { return count > 1; })) return true;
  }
  return false;
}

/// Whether each result is one of the sources' values, unless it is clamped.
bool only_selects(const StageNetwork& network, const Stage& stage) {
  const auto all = [&](const LaneValues& values, float value) { return channels_equal(network, stage, values, value); };
  if (stage.curve || stage.combination != Combination::None || !all(stage.gain, 1) || !all(stage.bias, 0) ||
      !all(stage.positive, 1) || !all(stage.negative, 1) || !all(stage.intercept, 0)) {
    return false;
  }
  if (is_maximum(stage)) return true;
  return stage.work != Work::ComputedTiles && llvm::all_of(stage.weights, [](float w) { return w == 0 || w == 1; }) &&
         !sums_values(network, stage);
}

/// A ReLU may have raised the lower bound to zero, and a narrow quantizer by one step.
std::optional<ByteGrid> grid_with_bounds(const Interval& bounds, const std::vector<ByteGrid>& grids) {
  constexpr double kSlackSteps = 1e-3;
  std::optional<ByteGrid> found;
  for (const ByteGrid& grid : grids) {
    const auto is_at = [&](double value, int digit) {
      return std::abs(value / grid.step + grid.zero_point - digit) < kSlackSteps;
    };
    if (!is_at(bounds.high, 127)) continue;
    if (is_at(bounds.low, -128) || is_at(bounds.low, -127)) return grid;
    if (bounds.low == 0 && bounds.high > 0) found = grid;
  }
  return found;
}

std::optional<ByteGrid> grid_of_clamp(const StageNetwork& network, const Stage& stage,
                                      const std::vector<ByteGrid>& grids) {
  const bool is_uniform = channels_equal(network, stage, stage.low, stage.low[0]) &&
                          channels_equal(network, stage, stage.high, stage.high[0]);
  return is_uniform ? grid_with_bounds({stage.low[0], stage.high[0]}, grids) : std::nullopt;
}

/// An input is bytes, perhaps scaled, or the host has clamped it.
std::optional<ByteGrid> grid_of_input(const Calibration& calibration, BufferId buffer,
                                      const std::vector<ByteGrid>& grids) {
  const Interval bounds = calibration.bounds[buffer][0];
  if (calibration.seen.has_masks[buffer]) return std::nullopt;
  if (!calibration.seen.is_bytes[buffer]) return grid_with_bounds(bounds, grids);
  const double step = bounds.span() / 255;
  return ByteGrid{static_cast<float>(step), -128 - static_cast<int>(std::lround(bounds.low / step))};
}

std::vector<std::optional<ByteGrid>> find_grids(const StageNetwork& network, const Calibration& calibration,
                                                const std::vector<ByteGrid>& known) {
  std::vector<std::optional<ByteGrid>> grids(network.buffers.size());
  std::vector<int> readers(grids.size());
  for (const BoundPort& input : network.inputs) grids[input.buffer] = grid_of_input(calibration, input.buffer, known);
  for (const BoundPort& output : network.outputs) ++readers[output.buffer];
  for (const Stage& stage : network.stages) {
    grids[stage.result] = grid_of_clamp(network, stage, known);
    for (const BufferId input : stage_inputs(stage)) ++readers[input];
  }
  // Rounding before a selection gives the same as rounding after it.
  for (const Stage& stage : llvm::reverse(network.stages)) {
    if (!grids[stage.result] || !only_selects(network, stage)) continue;
    for (const BufferId input : stage_inputs(stage)) {
      if (readers[input] == 1 && !grids[input]) grids[input] = grids[stage.result];
    }
  }
  for (const Stage& stage : network.stages) {
    const std::vector<BufferId> inputs = stage_inputs(stage);
    if (grids[stage.result] || inputs.empty() || !grids[inputs[0]] || !only_selects(network, stage)) continue;
    const bool is_unclamped =
        channels_equal(network, stage, stage.high, INFINITY) && channels_equal(network, stage, stage.low, -INFINITY);
    if (is_unclamped && llvm::all_of(inputs, [&](BufferId input) { return grids[input] == grids[inputs[0]]; })) {
      grids[stage.result] = grids[inputs[0]];
    }
  }
  return grids;
}

class TieFinder {
 public:
  TieFinder(const StageNetwork& network, std::vector<std::optional<ByteGrid>> grids)
      : network_(network), lanes_(network.lanes), widths_(network.buffers.size()), families_(network.buffers.size()) {
    int blocks = 0;
    for (const TiledBuffer& buffer : network.buffers) {
      first_blocks_.push_back(blocks);
      blocks += buffer.blocks;
    }
    scales_.grow(blocks * lanes_);
    zeros_.grow(blocks);
    ties_.is_weights.resize(network.buffers.size());
    ties_.grids = std::move(grids);
  }

  Ties run() {
    for (const Stage& stage : network_.stages) {
      const bool keeps_values = this->keeps_values(stage);
      for (int block = 0; block < stage.outline.blocks; ++block) {
        if (stage.work == Work::ComputedTiles) tie_factors(stage, block);
        if (is_maximum(stage) || keeps_values) tie_choices(stage, block, keeps_values);
      }
      if (stage.curve) tie_table(stage);
    }
    drop_clashing_grids();
    list_groups();
    return std::move(ties_);
  }

 private:
  struct Block {
    BufferId buffer = 0;
    int block = 0;
  };

  static Block block_of(const Stage& stage, const Source& source) {
    return {stage.outline.taps[source.tap].source, source.block};
  }
  int number(const Block& block) const { return first_blocks_[block.buffer] + block.block; }
  int channels(const Block& block) const { return channels_in(network_, block.buffer, block.block); }

  void tie_lanes(const Block& block) {
    for (int j = 1; j < channels(block); ++j) scales_.join(number(block) * lanes_, number(block) * lanes_ + j);
  }

  void tie(const Block& a, const Block& b) {
    for (int j = 0; j < std::min(channels(a), channels(b)); ++j) {
      scales_.join(number(a) * lanes_ + j, number(b) * lanes_ + j);
    }
    zeros_.join(number(a), number(b));
    families_.join(a.buffer, b.buffer);
  }

  /// The result then shares the sources' scale, so that it is not rounded again.
  bool keeps_values(const Stage& stage) const {
    const std::optional<ByteGrid>& grid = ties_.grids[stage.result];
    const auto is_single = [](const std::vector<Product>& products) { return products.size() == 1; };
    const bool stays_in_lane =
        is_maximum(stage) || (stage.work == Work::Filter && llvm::all_of(stage.products, is_single));
    return stays_in_lane && only_selects(network_, stage) &&
           llvm::all_of(stage_inputs(stage), [&](BufferId input) { return ties_.grids[input] == grid; }) &&
           (grid || (channels_equal(network_, stage, stage.low, -INFINITY) &&
                     channels_equal(network_, stage, stage.high, INFINITY)));
  }

  /// Every product in a sum must be in the same unit.
  void tie_factors(const Stage& stage, int block) {
    const auto weights_of = [&](const Product& product) {
      return Block{stage.computed_tiles[product.tile].buffer, stage.computed_tiles[product.tile].block};
    };
    for (const Product& product : stage.products[block]) {
      const Product& first = stage.products[block].front();
      tie_lanes(block_of(stage, product.source));
      tie(block_of(stage, product.source), block_of(stage, first.source));
      tie_lanes(weights_of(product));
      tie(weights_of(product), weights_of(first));
      ties_.is_weights[weights_of(product).buffer] = true;
    }
  }

  /// Words are compared as they are.
  void tie_choices(const Stage& stage, int block, bool with_result) {
    std::vector<Block> blocks;
    for (const Product& product : stage.products[block]) blocks.push_back(block_of(stage, product.source));
    if (with_result) blocks.push_back({stage.result, block});
    for (const Block& other : blocks) {
      if (stage.work == Work::LaneMaximum) tie_lanes(other);
      tie(blocks.front(), other);
      if (is_maximum(stage)) widths_.join(stage.outline.taps.front().source, other.buffer);
    }
  }

  /// All lanes share the table, and so the unit of its results and, through an operand, that of its arguments.
  void tie_table(const Stage& stage) {
    std::optional<Block> first_operand;
    for (int block = 0; block < stage.outline.blocks; ++block) {
      tie_lanes({stage.result, block});
      tie({stage.result, 0}, {stage.result, block});
      if (stage.combination == Combination::None || stage.operands[block].tap < 0) continue;
      const Block operand = block_of(stage, stage.operands[block]);
      if (!first_operand) first_operand = operand;
      tie_lanes(operand);
      tie(*first_operand, operand);
    }
  }

  void drop_clashing_grids() {
    std::vector<bool> clashes(network_.buffers.size());
    for (unsigned buffer = 0; buffer < clashes.size(); ++buffer) {
      const unsigned leader = families_.findLeader(buffer);
      const std::optional<ByteGrid>& grid = ties_.grids[buffer];
      if (grid != ties_.grids[leader] || (grid && ties_.is_weights[buffer] && grid->zero_point != 0)) {
        clashes[leader] = true;
      }
    }
    for (unsigned buffer = 0; buffer < clashes.size(); ++buffer) {
      if (clashes[families_.findLeader(buffer)]) ties_.grids[buffer].reset();
    }
  }

  void list_groups() {
    scales_.compress();
    zeros_.compress();
    widths_.compress();
    ties_.scale_groups.resize(scales_.getNumClasses());
    ties_.zero_groups.resize(zeros_.getNumClasses());
    ties_.width_groups.resize(widths_.getNumClasses());
    for (BufferId id = 0; id < std::ssize(network_.buffers); ++id) {
      const TiledBuffer& buffer = network_.buffers[id];
      ties_.width_groups[widths_[id]].push_back(id);
      std::vector<int>& groups = ties_.scale_group_of.emplace_back();
      for (int lane = 0; lane < buffer.blocks * lanes_; ++lane) {
        groups.push_back(static_cast<int>(scales_[first_blocks_[id] * lanes_ + lane]));
        if (lane < buffer.channels) ties_.scale_groups[groups.back()].push_back({id, lane});
        if (lane % lanes_ == 0) ties_.zero_groups[zeros_[first_blocks_[id] + lane / lanes_]].push_back({id, lane});
      }
    }
  }

  const StageNetwork& network_;
  int lanes_;
  std::vector<int> first_blocks_;  ///< blocks are numbered across all buffers
  llvm::IntEqClasses scales_;
  llvm::IntEqClasses zeros_;
  llvm::IntEqClasses widths_;
  llvm::IntEqClasses families_;  ///< of buffers that are tied in any lane
  Ties ties_;
};

}  // namespace

Ties find_ties(const StageNetwork& network, const Calibration& calibration, const std::vector<ByteGrid>& grids) {
  return TieFinder(network, find_grids(network, calibration, grids)).run();
}

}  // namespace systola::int8
