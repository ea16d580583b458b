#include "sim/profile/html_report.h"

#include "arch/target.h"
#include "sim/profile/charts.h"
#include "sim/profile/losses.h"
#include "sim/profile/markup.h"
#include "sim/profile/tables.h"

namespace systola {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 14px/1.4 system-ui, sans-serif; color: #1f2933; background: #fff; margin: 20px auto; max-width: 1120px;
       padding: 0 20px }
h1 { font-size: 20px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 15px; margin: 16px 0 6px }
p { margin: 4px 0 }
svg { width: 100%; display: block }
svg text { font-size: 11px; fill: #3e4c59; pointer-events: none }
circle { fill: #2a7ab9; fill-opacity: .55; stroke: #fff }
.backdrop { fill: #f3f5f7 }
.rule { stroke: #cbd2d9; stroke-width: .7 }
.roof { stroke: #1f2933; stroke-width: 1.5; fill: none }
.layer0 { fill: #dbe7f3 }
.layer1 { fill: #bfd4e9 }
.estimate { background: #fff3c4; padding: 4px 8px }
.legend span { margin-right: 16px; white-space: nowrap }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 0 20px }
table { border-collapse: collapse; width: 100%; font-size: 12px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 8px; text-align: right; border-bottom: 1px solid #e4e7eb }
tr > :nth-child(-n+2), .losses tr > :nth-child(3) { text-align: left }
td:first-child { overflow-wrap: anywhere; min-width: 10em }
.totalled tr:last-child { font-weight: 600 }
)";

std::string legend(const Profile& profile) {
  std::string busy;
  std::string waits;
  for (int index = 0; index < kArrayStateCount; ++index) {
    const auto state = static_cast<ArrayState>(index);
    const auto cycles = static_cast<double>(profile.total.cycles_in(state));
    if (cycles == 0) continue;
    (state == ArrayState::Busy ? busy : waits) +=
        fmt::format("<span><i style='background:{}'></i>{} {:.1f}%</span> ", state_colour(state),
                    profile.program.state_name(state), 100 * cycles / static_cast<double>(profile.summary.cycles));
  }
  return fmt::format("<p class='legend'>The array: {}<span>waiting for:</span> {}</p>\n", busy, waits);
}

std::string table(const char* heading, const char* style, const std::vector<std::vector<std::string>>& rows) {
  if (rows.empty()) return "";
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    const char* tag = text.empty() ? "th" : "td";
    text += "<tr>";
    for (const std::string& cell : row) text += fmt::format("<{0}>{1}</{0}>", tag, escape_markup(cell));
    text += "</tr>\n";
  }
  return fmt::format("<h2>{}</h2>\n<table class='{}'>{}</table>\n", heading, style, text);
}

}  // namespace

std::string html_report(const Profile& profile, const Artifacts& artifacts, double clock_mhz) {
  const Architecture& arch = artifacts.arch;
  const char* caveat = profile.summary.is_estimate
                           ? "<p class='estimate'>An estimate from the cycle model, not a run of the RTL.</p>"
                           : "";
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{model}</title>
<style>{style}</style>
<h1>{model}</h1>
<p id="summary">{size}&times;{size} {type}, {family}: {summary}</p>{caveat}
<h2>Timeline</h2>
{legend}{timeline}
<div class="pair"><div><h2>Roofline</h2>{roofline}</div><div><h2>Live memory</h2>{memory}</div></div>
{steps}{kinds}{losses}{layers}</html>
)",
      fmt::arg("model", escape_markup(profile.summary.model)), fmt::arg("style", kStyle),
      fmt::arg("size", arch.array_size), fmt::arg("type", arch.format().name),
      fmt::arg("family", Target(arch).family_name()),
      fmt::arg("summary", print_run_summary(profile.summary, clock_mhz)), fmt::arg("caveat", caveat),
      fmt::arg("legend", legend(profile)), fmt::arg("timeline", timeline_chart(profile)),
      fmt::arg("roofline", roofline_chart(profile, arch)), fmt::arg("memory", memory_chart(profile, artifacts)),
      fmt::arg("steps", table("Steps", "totalled", step_table(profile.summary, clock_mhz))),
      fmt::arg("kinds", table("Lost cycles by kind", "kinds", kind_table(profile))),
      fmt::arg("losses", table("The layers that lose most", "losses", loss_table(profile))),
      fmt::arg("layers", table("Layers", "totalled", layer_table(profile))));
}

}  // namespace systola
