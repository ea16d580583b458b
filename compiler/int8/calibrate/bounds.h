#pragma once

#include <set>
#include <vector>

#include "compiler/int8/calibrate/interval.h"
#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

/// What each lane of each buffer stays within whatever the samples are, given the same for each input port.
PerLane<Interval> prove_bounds(const StageNetwork& network, const std::vector<Interval>& inputs);

/// For each tap, the most input pixels that it pairs with one of the stage's.
std::vector<int> most_visits(const LayerOutline& outline);

/// The buffers that a stage's products read.
std::set<BufferId> product_sources(const Stage& stage);

/// How many pairs of pixels a tap makes.
int64_t pair_count(const Tap& tap);

/// The range of a lane's v, from that of its sum and those of the buffers.
Interval value_range(const StageNetwork& network, const Stage& stage, int lane, const Interval& sum,
                     const PerLane<Interval>& buffers);

}  // namespace systola::int8
