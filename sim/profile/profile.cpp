#include "sim/profile/profile.h"

#include <algorithm>
#include <numeric>

#include "arch/artifacts/programs.h"
#include "arch/artifacts/utilization.h"
#include "arch/layer_map.h"
#include "sim/profile/int8_charges.h"
#include "sim/profile/late_weights.h"
#include "support/error.h"

namespace systola {
namespace {

void list_layers(Profile& profile, const Artifacts& artifacts) {
  const LayerMap map(artifacts.metadata);
  if (map.layer_of(0) == LayerMap::kNoLayer || !artifacts.metadata) {
    profile.layers.push_back({.name = "whole program",
                              .macs = profile.summary.macs,
                              .made_products = profile.summary.made_products,
                              .kind = "all"});
  } else {
    const std::vector<int64_t> made = count_made_products(artifacts).by_layer;
    for (const LayerInfo& layer : artifacts.metadata->layers) {
      const std::string kind = layer.kind.empty() ? layer.operators.substr(0, layer.operators.find('+')) : layer.kind;
      profile.layers.push_back({layer.name, layer.operators, layer.macs, made[profile.layers.size()], kind});
    }
  }
  const ProfiledProgram& program = profile.program;
  for (int64_t index = 0; index < program.size(); ++index) {
    LayerProfile& layer = profile.layers[profile.layer_of.emplace_back(std::max(map.layer_of(index), 0))];
    const Unit unit = program.unit(index);
    if (static_cast<int>(unit) < kDramUnitCount) {
      layer.dram_bytes[static_cast<int>(unit)] += program.vectors(index) * artifacts.arch.vector_bytes();
    } else if (program.int8_instructions() != nullptr && unit == trace_unit(int8::Unit::Window)) {
      layer.window_vectors += program.vectors(index);
    }
  }
}

/// Gives a layer the cycles from the end of the last span until `end`.
void charge_layer(Profile& profile, int layer, ArrayState state, int64_t end) {
  const int64_t start = profile.spans.empty() ? 0 : profile.spans.back().end;
  profile.layers[layer].state_cycles.at(static_cast<size_t>(state)) += end - start;
  if (profile.spans.empty() || profile.spans.back().layer != layer) profile.spans.push_back({layer});
  profile.spans.back().end = end;
}

/// Also puts the causes that were found in place of the array's own states.
void charge_int8(Profile& profile, const int8::Program& program) {
  delay_drains(program, profile.timeline);
  const std::vector<Charge> charges = find_charges(program, profile.timeline);
  profile.timeline.array.clear();
  for (const Charge& charge : charges) {
    charge_layer(profile, program.empty() ? 0 : profile.layer_of[charge.instruction], charge.state, charge.end);
    profile.timeline.extend(charge.state, charge.end);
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
      if (profile.program.unit(index) != Unit::Array) continue;
      uses_array_[layer] = true;
      busy_.push_back({layer, (busy_.empty() ? 0 : busy_.back().end) + profile.program.vectors(index)});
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
      if (span.state == ArrayState::Busy) busy_cycles_ += cycles;
      now_ += cycles;
      charge_layer(profile_, part.layer, span.state, now_);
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

void LayerProfile::add(const LayerProfile& other) {
  macs += other.macs;
  made_products += other.made_products;
  window_vectors += other.window_vectors;
  for (int state = 0; state < kArrayStateCount; ++state) state_cycles[state] += other.state_cycles[state];
  for (int unit = 0; unit < kDramUnitCount; ++unit) dram_bytes[unit] += other.dram_bytes[unit];
}

double LayerProfile::utilization(int64_t peak) const {
  return systola::utilization(macs, made_products, cycles(), peak);
}

int64_t LayerProfile::lost_cycles(int64_t peak) const {
  return std::max<int64_t>(cycles() - ceil_div(std::min(macs, made_products), peak), 0);
}

Profile make_profile(const Artifacts& artifacts, ProfiledProgram program, const Bus& bus, Timeline timeline) {
  const std::vector<ProgramPart> parts = program_parts(artifacts);
  std::vector<int64_t> program_cycles(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) program_cycles[i] = timeline.end_of(i) - timeline.start_of(i);
  Profile profile{summarize_run(artifacts, bus, program_cycles, timeline.traffic), std::move(program),
                  std::move(timeline)};
  profile.summary.is_estimate = profile.timeline.is_estimate;
  list_layers(profile, artifacts);
  if (const int8::Program* instructions = profile.program.int8_instructions()) {
    charge_int8(profile, *instructions);
  } else {
    profile.timeline = blame_late_weights(std::move(profile.timeline), *profile.program.tensil_instructions(),
                                          artifacts.arch.local_depth);
    for (size_t i = 0; i < parts.size(); ++i) {
      Accountant(profile, parts[i], profile.timeline.start_of(i), profile.timeline.end_of(i)).charge_all();
    }
  }

  profile.total.name = "total";
  for (const LayerProfile& layer : profile.layers) profile.total.add(layer);
  profile.total.macs = profile.summary.macs;
  profile.total.made_products = profile.summary.made_products;
  return profile;
}

}  // namespace systola
