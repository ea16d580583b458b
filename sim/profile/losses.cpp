#include "sim/profile/losses.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

#include "support/text.h"

namespace systola {
namespace {

using Row = std::vector<std::string>;

Row with_headings(Row row) {
  row.insert(row.end(), {"cycles", "utilization", "lost cycles", "of the run"});
  return row;
}

Row with_figures(Row row, const Profile& profile, const LayerProfile& layer) {
  const int64_t peak = profile.summary.peak_products;
  const double share = static_cast<double>(layer.lost_cycles(peak)) / std::max(1.0, 1.0 * profile.summary.cycles);
  row.insert(row.end(), {with_commas(layer.cycles()), fmt::format("{:.1f}%", 100 * layer.utilization(peak)),
                         with_commas(layer.lost_cycles(peak)), fmt::format("{:.1f}%", 100 * share)});
  return row;
}

}  // namespace

std::vector<KindProfile> group_by_kind(const Profile& profile) {
  std::map<std::string, KindProfile> by_name;
  for (LayerProfile layer : profile.layers) {
    KindProfile& kind = by_name[layer.kind];
    kind.sum.name = layer.kind;
    // One layer's padding must not make up for the tiles that another leaves out.
    layer.made_products = std::min(layer.macs, layer.made_products);
    kind.sum.add(layer);
    ++kind.layers;
  }
  std::vector<KindProfile> kinds;
  kinds.reserve(by_name.size());
  for (auto& [name, kind] : by_name) kinds.push_back(std::move(kind));
  std::ranges::stable_sort(kinds, std::greater(), [&](const KindProfile& kind) {
    return kind.sum.lost_cycles(profile.summary.peak_products);
  });
  return kinds;
}

std::string main_cause(const Profile& profile, const LayerProfile& layer) {
  const int64_t lost = layer.lost_cycles(profile.summary.peak_products);
  if (lost == 0) return "";
  auto losses = layer.state_cycles;
  losses.at(static_cast<size_t>(ArrayState::Busy)) -= layer.cycles() - lost;
  const auto state = static_cast<ArrayState>(std::ranges::max_element(losses) - losses.begin());
  return state == ArrayState::Busy ? "padding" : profile.program.state_name(state);
}

std::vector<Row> loss_table(const Profile& profile, size_t most_rows) {
  const auto lost = [&](const LayerProfile& layer) { return layer.lost_cycles(profile.summary.peak_products); };
  std::vector<LayerProfile> layers;
  std::ranges::copy_if(
      profile.layers, std::back_inserter(layers), [](int64_t cycles) { return cycles > 0; }, lost);
  std::ranges::stable_sort(layers, std::greater(), lost);
  layers.resize(std::min(layers.size(), most_rows));
  std::vector<Row> rows = {with_headings({"layer", "kind", "main cause"})};
  for (const LayerProfile& layer : layers) {
    rows.push_back(with_figures({layer.name, layer.kind, main_cause(profile, layer)}, profile, layer));
  }
  return rows;
}

std::vector<Row> kind_table(const Profile& profile) {
  std::vector<Row> rows = {with_headings({"kind", "main cause", "layers"})};
  for (const KindProfile& kind : group_by_kind(profile)) {
    rows.push_back(
        with_figures({kind.sum.name, main_cause(profile, kind.sum), with_commas(kind.layers)}, profile, kind.sum));
  }
  return rows;
}

}  // namespace systola
