#include "sim/profile/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/profile/losses.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

/// Those in which the array spent any time at all.
std::vector<ArrayState> waiting_states(const Profile& profile) {
  std::vector<ArrayState> states;
  for (int index = 0; index < kArrayStateCount; ++index) {
    const auto state = static_cast<ArrayState>(index);
    if (state != ArrayState::Busy && profile.total.cycles_in(state) > 0) states.push_back(state);
  }
  return states;
}

/// `own_members` come first.
std::string layer_json(const Profile& profile, const LayerProfile& layer, const std::string& own_members) {
  const int64_t peak = profile.summary.peak_products;
  std::vector<std::string> states;
  for (int index = 0; index < kArrayStateCount; ++index) {
    const char* name = profile.program.state_name(static_cast<ArrayState>(index));
    if (name == nullptr) continue;
    std::string key = to_lower(name);
    std::ranges::replace(key, ' ', '_');
    states.push_back(fmt::format(R"("{}": {})", key, layer.state_cycles[index]));
  }
  return fmt::format(R"({{{}, "cycles": {}, "macs": {}, "made_products": {}, "utilization": {}, "lost_cycles": {}, )"
                     R"("main_cause": {}, "window_vectors": {}, "dram_read_bytes": {}, "dram_written_bytes": {}, )"
                     R"("array_cycles": {{{}}}}})",
                     own_members, layer.cycles(), layer.macs, layer.made_products, layer.utilization(peak),
                     layer.lost_cycles(peak), json_quote(main_cause(profile, layer)), layer.window_vectors,
                     layer.read_bytes(), layer.written_bytes(), join(states, ", "));
}

}  // namespace

std::vector<std::vector<std::string>> layer_table(const Profile& profile) {
  constexpr int64_t kKibibyte = 1024;
  const std::vector<ArrayState> waits = waiting_states(profile);
  std::vector<std::vector<std::string>> rows = {
      {"layer", "operators", "cycles", "utilization", "KiB read", "KiB written"}};
  const bool has_window = profile.total.window_vectors > 0;
  if (has_window) rows.back().emplace_back("window vectors");
  rows.back().emplace_back("busy");
  for (const ArrayState state : waits) rows.back().emplace_back(profile.program.state_name(state));
  const auto add = [&](const LayerProfile& layer) {
    rows.push_back({layer.name, layer.operators, with_commas(layer.cycles()),
                    fmt::format("{:.1f}%", 100 * layer.utilization(profile.summary.peak_products)),
                    with_commas(ceil_div(layer.read_bytes(), kKibibyte)),
                    with_commas(ceil_div(layer.written_bytes(), kKibibyte))});
    if (has_window) rows.back().push_back(with_commas(layer.window_vectors));
    rows.back().push_back(with_commas(layer.cycles_in(ArrayState::Busy)));
    for (const ArrayState state : waits) rows.back().push_back(with_commas(layer.cycles_in(state)));
  };
  std::ranges::for_each(profile.layers, add);
  add(profile.total);
  return rows;
}

std::string profile_json(const Profile& profile) {
  const auto print_layer = [&](const LayerProfile& layer) {
    return layer_json(profile, layer,
                      fmt::format(R"("name": {}, "operators": {}, "kind": {})", json_quote(layer.name),
                                  json_quote(layer.operators), json_quote(layer.kind)));
  };
  const auto print_kind = [&](const KindProfile& kind) {
    return layer_json(profile, kind.sum,
                      fmt::format(R"("kind": {}, "layers": {})", json_quote(kind.sum.name), kind.layers));
  };
  return run_summary_json(profile.summary,
                          fmt::format(",\n  \"total\": {},\n  \"layers\": {},\n  \"kinds\": {}",
                                      print_layer(profile.total), json_array(profile.layers, print_layer, ",\n    "),
                                      json_array(group_by_kind(profile), print_kind, ",\n    ")));
}

std::string timings_csv(const Profile& profile) {
  std::string text = "index,layer,unit,start,end,instruction\n";
  const ProfiledProgram& program = profile.program;
  for (int64_t index = 0; index < program.size(); ++index) {
    const Timing& timing = profile.timeline.timings[index];
    text += fmt::format("{},{},{},{},{},\"{}\"\n", index, profile.layer_of[index],
                        program.unit_name(program.unit(index)), timing.start, timing.end, program.text(index));
  }
  return text;
}

}  // namespace systola
