#include "compiler/int8/quantize/operands.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/int8/calibrate/bounds.h"

namespace systola::int8 {
namespace {

/// An operand's range must be about this share of the total's.
constexpr double kLeastShare = 1.0 / 4;
/// The growth in its squared error that is worth one more product.
constexpr double kMostHarm = 9;

/// Where the operand is also a source of the sum, a coarser scale makes the sum's steps coarser too. With weights this
/// large, each would then push the other up without end.
constexpr double kRunawayGain = 12;

bool harms_operand(const StageNetwork& network, int index, const Calibration& calibration,
                   const PerLane<Interval>& ranges, const std::vector<int>& readers) {
  const Stage& stage = network.stages[index];
  const std::set<BufferId> sources = product_sources(stage);
  bool runs_away = false;
  double before = 0;
  double after = 0;
  for (int lane = 0; lane < network.buffers[stage.result].channels; ++lane) {
    const Source& operand = stage.operands[lane / network.lanes];
    if (operand.tap < 0) continue;
    const BufferId id = stage.outline.taps[operand.tap].source;
    if (calibration.seen.has_masks[id] || stage.gain[lane] == 0) return false;
    const int own_lane = operand.block * network.lanes + lane % network.lanes;
    const double own = ranges[id][own_lane].magnitude();
    if ((readers[id] < 2 && !sources.contains(id)) || own == 0) continue;
    const double total = value_range(network, stage, lane, calibration.seen.sums[index][lane], ranges).magnitude();
    runs_away |= sources.contains(id) && total > kRunawayGain * own;
    const double effect = calibration.sensitivity.buffers[id][own_lane];
    before += effect * own * own;
    after += effect * std::pow(std::max(own, kLeastShare * total), 2);
  }
  return runs_away || after > kMostHarm * before;
}

void move_operands(const StageNetwork& network, Stage& stage) {
  const size_t lanes = network.lanes;
  const size_t size = stage.work == Work::Tiles ? lanes * lanes : lanes;
  const size_t stride = stage.work == Work::Tiles ? lanes + 1 : 1;
  for (int block = 0; block < stage.outline.blocks; ++block) {
    if (stage.operands[block].tap < 0) continue;
    const size_t first = stage.weights.size();
    stage.weights.resize(first + size);
    for (int j = 0; j < channels_in(network, stage.result, block); ++j) {
      const float gain = stage.gain[block * lanes + j];
      stage.weights[first + j * stride] = gain == 0 ? 0 : 1 / gain;
    }
    stage.products[block].push_back({stage.operands[block], static_cast<int>(first / size)});
  }
  stage.combination = Combination::None;
  stage.operands.clear();
}

}  // namespace

bool move_quiet_operands(StageNetwork& network, const Calibration& calibration) {
  PerLane<Interval> ranges;
  for (const std::vector<LaneObservation>& lanes : calibration.seen.buffers) {
    std::vector<Interval>& own = ranges.emplace_back();
    for (const LaneObservation& lane : lanes) own.push_back(lane.range());
  }
  std::vector<int> readers(network.buffers.size());
  for (const BoundPort& output : network.outputs) ++readers[output.buffer];
  for (const Stage& stage : network.stages) {
    for (const BufferId input : stage_inputs(stage)) ++readers[input];
  }
  bool has_changed = false;
  for (int index = 0; index < std::ssize(network.stages); ++index) {
    Stage& stage = network.stages[index];
    if (stage.combination != Combination::Add || (stage.work != Work::Tiles && stage.work != Work::Filter)) continue;
    if (!harms_operand(network, index, calibration, ranges, readers)) continue;
    move_operands(network, stage);
    has_changed = true;
  }
  return has_changed;
}

}  // namespace systola::int8
