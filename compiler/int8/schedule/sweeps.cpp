#include "compiler/int8/schedule/sweeps.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "arch/int8/timing.h"

namespace systola::int8 {
namespace {

class Sweeper {
 public:
  /// `births` has, for each buffer, the stage that makes it, or -1.
  Sweeper(const DigitNetwork& network, const DigitStage& stage, const std::vector<int>& births, SweptStage& swept)
      : network_(network), stage_(stage), births_(births), swept_(swept) {}

  SweptBlock sweep(int block, Unit unit) {
    std::vector<Pass> passes = stage_.passes[block];
    std::ranges::stable_sort(passes, {}, [&](const Pass& pass) {
      return std::tuple(births_[buffer_of(pass)], buffer_of(pass), pass.source.block);
    });
    SweptBlock swept{unit};
    if (stage_.work == Work::Filter && unit == Unit::Window) {
      add_filters(passes, swept.sweeps);
    } else {
      for (const Pass& pass : passes) swept.sweeps.push_back(plain_sweep(pass));
    }
    for (const Sweep& sweep : swept.sweeps) swept.cycles += pattern_cycles_[sweep.pattern];
    return swept;
  }

 private:
  /// Each is a pattern, and the passes that it joins.
  using Filters = std::vector<std::pair<int, std::vector<int>>>;

  BufferId buffer_of(const Pass& pass) const { return stage_.outline.taps[pass.source.tap].source; }

  int add_pattern(Pattern pattern) {
    pattern_cycles_.push_back(pattern.cycles() * (stage_.wide_maximum ? 2 : 1));
    swept_.patterns.push_back(std::move(pattern));
    return static_cast<int>(swept_.patterns.size()) - 1;
  }

  Sweep plain_sweep(const Pass& pass) {
    const auto [pattern, is_new] = plain_patterns_.try_emplace(pass.source.tap);
    if (is_new) pattern->second = add_pattern(plain_pattern(stage_.outline.taps[pass.source.tap]));
    Sweep sweep{pattern->second, pass, {pass.tile}};
    if (stage_.work == Work::ComputedTiles) {
      sweep.lanes = stage_.computed_tiles[pass.tile].columns;
    } else if (stage_.work == Work::LaneMaximum) {
      const int channels = network_.buffers[buffer_of(pass)].channels;
      sweep.lanes = std::clamp(channels - pass.source.block * network_.lanes, 1, network_.lanes);
    }
    return sweep;
  }

  void add_filters(const std::vector<Pass>& passes, std::vector<Sweep>& sweeps) {
    std::map<std::tuple<int, BufferId, int, int, int, bool>, std::vector<Pass>> alike;
    for (const Pass& pass : passes) {
      const BufferId buffer = buffer_of(pass);
      alike[{births_[buffer], buffer, pass.source.block, pass.digit, pass.zero_point, pass.is_high}].push_back(pass);
    }
    for (const auto& [key, own] : alike) {
      for (const auto& [pattern, members] : filters_of(own)) {
        Sweep& sweep = sweeps.emplace_back(Sweep{pattern, own[members.front()], {}});
        for (size_t tap = 0; tap < members.size(); ++tap) sweep.tiles[tap] = own[members[tap]].tile;
      }
    }
  }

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
  SweptStage& swept_;
  std::vector<int64_t> pattern_cycles_;
  std::map<int, int> plain_patterns_;
  std::map<std::vector<const Tap*>, Filters> filters_;
};

/// Consecutive stages for one unit.
struct Shift {
  Unit unit = Unit::Array;
  size_t first = 0;
  size_t end = 0;
  double cycles = 0;
};

/// With the time that its tiles take to come from DRAM and to enter the array.
double block_cycles(const SweptBlock& block, const Target& target) {
  if (block.unit == Unit::Window) return static_cast<double>(block.cycles);
  const double tile = tile_cycles(target.array_size) * cycles_per_vector(target);
  return std::max(static_cast<double>(block.cycles), static_cast<double>(block.sweeps.size()) * tile);
}

/// Moves blocks to the array, first those that it is least slow at, for as long as the window engine would finish last.
void share_shift(const Shift& shift, double array_cycles, const DigitNetwork& network, const Target& target,
                 std::vector<Sweeper>& sweepers, std::vector<SweptStage>& swept) {
  struct Offer {
    SweptBlock* block;
    SweptBlock on_array;
  };
  std::multimap<double, Offer> offers;  // by how many times as long the array takes
  for (size_t stage = shift.first; stage < shift.end && shift.cycles > array_cycles; ++stage) {
    if (network.stages[stage].work != Work::Filter) continue;
    for (int block = static_cast<int>(swept[stage].blocks.size()); block-- > 0;) {
      SweptBlock& own = swept[stage].blocks[block];
      // One that takes a single pass is as busy in the drain, which the array needs too.
      if (own.cycles < int64_t{2} * network.stages[stage].outline.pixels) continue;
      SweptBlock on_array = sweepers[stage].sweep(block, Unit::Array);
      const double slowness = block_cycles(on_array, target) / block_cycles(own, target);
      offers.emplace(slowness, Offer{&own, std::move(on_array)});
    }
  }
  constexpr double kMostSlowness = 3.2;
  double window_cycles = shift.cycles;
  for (auto& [slowness, offer] : offers) {
    const double taken = block_cycles(offer.on_array, target);
    const double spared = block_cycles(*offer.block, target);
    if (slowness > kMostSlowness || array_cycles + taken > window_cycles - spared / 2) continue;
    array_cycles += taken;
    window_cycles -= spared;
    *offer.block = std::move(offer.on_array);
  }
}

}  // namespace

std::vector<SweptStage> sweep_stages(const DigitNetwork& network, const Target& target) {
  std::vector<int> births(network.buffers.size(), -1);
  std::vector<SweptStage> swept(network.stages.size());
  std::vector<Sweeper> sweepers;
  std::vector<Shift> shifts;
  for (size_t index = 0; index < swept.size(); ++index) {
    const DigitStage& stage = network.stages[index];
    const Unit unit = unit_for(stage.work);
    births[stage.result] = static_cast<int>(index);
    if (shifts.empty() || shifts.back().unit != unit) shifts.push_back({unit, index});
    shifts.back().end = index + 1;
    Sweeper& sweeper = sweepers.emplace_back(network, stage, births, swept[index]);
    for (int block = 0; block < stage.outline.blocks; ++block) {
      shifts.back().cycles += block_cycles(swept[index].blocks.emplace_back(sweeper.sweep(block, unit)), target);
    }
  }
  for (size_t index = 0; index < shifts.size(); ++index) {
    if (shifts[index].unit == Unit::Array) continue;
    // Each shift of the array runs beside the window engine's on both sides of it.
    const double beside =
        (index > 0 ? shifts[index - 1].cycles : 0) + (index + 1 < shifts.size() ? shifts[index + 1].cycles : 0);
    share_shift(shifts[index], beside / 2, network, target, sweepers, swept);
  }
  return swept;
}

}  // namespace systola::int8
