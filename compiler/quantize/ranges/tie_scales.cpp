#include "compiler/quantize/ranges/tie_scales.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/ir/repeats.h"

namespace systola {
namespace {

/// How many times its own range a value may be given, in the mean over its lanes.
constexpr double kMostGrowth = 4;

double total(const LaneValues& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// Splits a set, from the loudest member down, into groups that can share a range.
template <typename Member, typename RangeOf>
std::vector<std::vector<Member>> similar_groups(std::vector<Member> members, RangeOf range_of) {
  std::ranges::stable_sort(members, std::greater(), [&](Member member) { return total(range_of(member)); });
  std::vector<std::vector<Member>> groups;
  LaneValues common;
  for (const Member member : members) {
    const LaneValues& range = range_of(member);
    if (!groups.empty()) common = larger(common, range);
    if (groups.empty() || total(over(common, range)) > kMostGrowth * static_cast<double>(range.size())) {
      groups.emplace_back();
      common = range;
    }
    groups.back().push_back(member);
  }
  return groups;
}

/// Gives every member, in each lane, the largest value that any has.
template <typename Member, typename ValuesOf>
void share_largest(const std::vector<Member>& members, ValuesOf values_of) {
  LaneValues largest = values_of(members.front());
  for (const Member member : members) largest = larger(largest, values_of(member));
  for (const Member member : members) values_of(member) = largest;
}

template <typename ValuesOf>
void share_mean(const std::vector<BufferId>& members, ValuesOf values_of) {
  LaneValues mean(values_of(members.front()).size());
  for (const BufferId member : members) {
    for (auto [sum, value] : llvm::zip_equal(mean, values_of(member)))
      sum += value / static_cast<float>(members.size());
  }
  for (const BufferId member : members) values_of(member) = mean;
}

}  // namespace

void tie_scales(const TiledNetwork& network, Ranges& ranges, std::vector<ScalePlan>& plans) {
  Repeats repeats = find_repeats(network);
  const auto stage_range = [&](LayerStage at) -> LaneValues& { return ranges.stages[at.layer][at.stage]; };
  for (const std::vector<LayerStage>& stages : repeats.stages) {
    for (const auto& group : similar_groups(stages, stage_range)) share_largest(group, stage_range);
  }

  const auto buffer_range = [&](BufferId id) -> LaneValues& { return ranges.buffers[id]; };
  const auto planned = [&](LaneValues ScalePlan::*field) {
    return [&plans, field](BufferId id) -> LaneValues& { return plans[id].*field; };
  };
  for (std::vector<BufferId>& buffers : repeats.buffers) {
    std::erase_if(buffers, [&](BufferId id) { return plans[id].is_fixed; });
    for (const auto& group : similar_groups(buffers, buffer_range)) {
      share_largest(group, buffer_range);
      share_largest(group, planned(&ScalePlan::scale));
      share_largest(group, planned(&ScalePlan::least));
      share_mean(group, planned(&ScalePlan::storage_noise));
      share_mean(group, planned(&ScalePlan::weight_noise));
      if (!ranges.are_measured) continue;
      // The biases make up for rounding at the means, and the sensitivities decide how many tables a layer gets.
      for (BufferLanes* values : {&ranges.means, &ranges.sensitivities}) {
        share_mean(group, [&](BufferId id) -> LaneValues& { return (*values)[id]; });
      }
    }
  }
}

}  // namespace systola
