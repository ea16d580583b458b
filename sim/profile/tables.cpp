#include "sim/profile/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "arch/isa/disassemble.h"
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

std::string layer_json(const LayerProfile& layer, int array_size) {
  std::vector<std::string> states;
  for (int index = 0; index < kArrayStateCount; ++index) {
    std::string key = to_lower(state_name(static_cast<ArrayState>(index)));
    std::ranges::replace(key, ' ', '_');
    states.push_back(fmt::format(R"("{}": {})", key, layer.state_cycles[index]));
  }
  return fmt::format(R"({{"name": {}, "operators": {}, "cycles": {}, "macs": {}, "made_products": {}, )"
                     R"("utilization": {}, "dram_read_bytes": {}, "dram_written_bytes": {}, "array_cycles": {{{}}}}})",
                     json_quote(layer.name), json_quote(layer.operators), layer.cycles(), layer.macs,
                     layer.made_products, layer.utilization(array_size), layer.read_bytes(), layer.written_bytes(),
                     join(states, ", "));
}

}  // namespace

std::vector<std::vector<std::string>> layer_table(const Profile& profile) {
  constexpr int64_t kKibibyte = 1024;
  const std::vector<ArrayState> waits = waiting_states(profile);
  std::vector<std::vector<std::string>> rows = {
      {"layer", "operators", "cycles", "utilization", "KiB read", "KiB written", "busy"}};
  for (const ArrayState state : waits) rows.back().emplace_back(state_name(state));
  const auto add = [&](const LayerProfile& layer) {
    rows.push_back({layer.name, layer.operators, with_commas(layer.cycles()),
                    fmt::format("{:.1f}%", 100 * layer.utilization(profile.summary.array_size)),
                    with_commas(ceil_div(layer.read_bytes(), kKibibyte)),
                    with_commas(ceil_div(layer.written_bytes(), kKibibyte)),
                    with_commas(layer.cycles_in(ArrayState::Busy))});
    for (const ArrayState state : waits) rows.back().push_back(with_commas(layer.cycles_in(state)));
  };
  std::ranges::for_each(profile.layers, add);
  add(profile.total);
  return rows;
}

std::string profile_json(const Profile& profile) {
  const auto print = [&](const LayerProfile& layer) { return layer_json(layer, profile.summary.array_size); };
  return run_summary_json(profile.summary, fmt::format(",\n  \"total\": {},\n  \"layers\": {}", print(profile.total),
                                                       json_array(profile.layers, print, ",\n    ")));
}

std::string timings_csv(const Profile& profile) {
  std::string text = "index,layer,unit,start,end,instruction\n";
  for (size_t index = 0; index < profile.program.size(); ++index) {
    const Instruction& instruction = profile.program[index];
    const Timing& timing = profile.timeline.timings[index];
    text += fmt::format("{},{},{},{},{},\"{}\"\n", index, profile.layer_of[index], unit_name(unit_of(instruction)),
                        timing.start, timing.end, to_string(instruction));
  }
  return text;
}

}  // namespace systola
