#include "sim/profile/profile.h"

#include <algorithm>
#include <numeric>

#include "arch/artifacts/programs.h"
#include "arch/artifacts/utilization.h"
#include "arch/layer_map.h"
#include "sim/profile/late_weights.h"
#include "support/error.h"

namespace systola {
namespace {

void list_layers(Profile& profile, const Artifacts& artifacts) {
  const LayerMap map(artifacts.metadata);
  if (map.layer_of(0) == LayerMap::kNoLayer || !artifacts.metadata) {
    profile.layers.push_back(
        {.name = "whole program", .macs = profile.summary.macs, .made_products = profile.summary.made_products});
  } else {
    const std::vector<int64_t> made = count_made_products(artifacts).by_layer;
    for (const LayerInfo& layer : artifacts.metadata->layers) {
      profile.layers.push_back({layer.name, layer.operators, layer.macs, made[profile.layers.size()]});
    }
  }
  for (int64_t index = 0; index < std::ssize(profile.program); ++index) {
    const int layer = profile.layer_of.emplace_back(std::max(map.layer_of(index), 0));
    const auto unit = static_cast<int>(unit_of(profile.program[index]));
    if (unit >= kDramUnitCount) continue;
    profile.layers[layer].dram_bytes[unit] += int64_t{profile.program[index].count} * artifacts.arch.vector_bytes();
  }
}

/// Walks through the run of one program, and charges its cycles.
class Accountant {
 public:
  Accountant(Profile& profile, const ProgramPart& part, int64_t start, int64_t end)
      : profile_(profile), uses_array_(profile.layers.size()), now_(start), end_(end) {
    for (int layer = 0; layer < std::ssize(profile.layers); ++layer) finishes_.push_back({layer, 0});
    for (int64_t index = part.first_instruction; index < part.first_instruction + part.instructions; ++index) {
      const int layer = profile.layer_of[index];
      finishes_[layer].end = std::max(finishes_[layer].end, profile.timeline.timings[index].end);
      if (unit_of(profile.program[index]) != Unit::Array) continue;
      uses_array_[layer] = true;
      busy_.push_back({layer, (busy_.empty() ? 0 : busy_.back().end) + profile.program[index].count});
    }
    std::ranges::stable_sort(finishes_, {}, &LayerSpan::end);
    // The probe belongs to the last layer.
    finishes_.back().end = end;
  }

  void charge_all() {
    const std::vector<ArraySpan>& spans = profile_.timeline.array;
    for (auto span = std::ranges::upper_bound(spans, now_, {}, &ArraySpan::end); now_ < end_; ++span) {
      charge({span->state, std::min(span->end, end_)});
    }
  }

 private:
  void charge(const ArraySpan& span) {
    while (now_ < span.end) {
      while (finishes_[next_finish_].end <= now_) ++next_finish_;
      while (next_busy_ < busy_.size() && busy_[next_busy_].end <= busy_cycles_) ++next_busy_;
      const LayerSpan part = next_part(span.state);
      const int64_t cycles = std::min(part.end, span.end) - now_;
      profile_.layers[part.layer].state_cycles.at(static_cast<size_t>(span.state)) += cycles;
      if (span.state == ArrayState::Busy) busy_cycles_ += cycles;
      if (profile_.spans.empty() || profile_.spans.back().layer != part.layer) profile_.spans.push_back({part.layer});
      profile_.spans.back().end = now_ += cycles;
    }
  }

  /// The layer to charge now, and until when at most.
  LayerSpan next_part(ArrayState state) const {
    const bool has_mat_mul = next_busy_ < busy_.size();
    if (state == ArrayState::Busy) {
      SYSTOLA_CHECK(has_mat_mul, "the array was busy for longer than the program's MatMuls take");
      return {busy_[next_busy_].layer, now_ + busy_[next_busy_].end - busy_cycles_};
    }
    const LayerSpan& finish = finishes_[next_finish_];
    return {has_mat_mul && uses_array_[finish.layer] ? busy_[next_busy_].layer : finish.layer, finish.end};
  }

  Profile& profile_;
  std::vector<bool> uses_array_;
  std::vector<LayerSpan> finishes_;  ///< when each layer's last instruction ends, earliest first
  std::vector<LayerSpan> busy_;      ///< each MatMul, on a clock that counts only busy cycles
  size_t next_finish_ = 0;
  size_t next_busy_ = 0;
  int64_t now_;
  int64_t end_;
  int64_t busy_cycles_ = 0;
};

}  // namespace

int64_t LayerProfile::cycles() const { return std::accumulate(state_cycles.begin(), state_cycles.end(), int64_t{0}); }

double LayerProfile::utilization(int array_size) const {
  return systola::utilization(macs, made_products, cycles(), array_size);
}

Profile make_profile(const Artifacts& artifacts, Program program, const Bus& bus, Timeline timeline) {
  timeline = blame_late_weights(std::move(timeline), program, artifacts.arch.local_depth);
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  std::vector<int64_t> program_cycles(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) program_cycles[i] = timeline.end_of(i) - timeline.start_of(i);
  Profile profile{summarize_run(artifacts, bus, program_cycles, timeline.traffic), std::move(program),
                  std::move(timeline)};
  profile.summary.is_estimate = profile.timeline.is_estimate;
  list_layers(profile, artifacts);
  for (size_t i = 0; i < parts.size(); ++i) {
    Accountant(profile, parts[i], profile.timeline.start_of(i), profile.timeline.end_of(i)).charge_all();
  }

  LayerProfile& total =
      profile.total = {.name = "total", .macs = profile.summary.macs, .made_products = profile.summary.made_products};
  for (const LayerProfile& layer : profile.layers) {
    for (int state = 0; state < kArrayStateCount; ++state) total.state_cycles[state] += layer.state_cycles[state];
    for (int unit = 0; unit < kDramUnitCount; ++unit) total.dram_bytes[unit] += layer.dram_bytes[unit];
  }
  return profile;
}

}  // namespace systola
