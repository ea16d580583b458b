#include "sim/profile/perfetto.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "support/json.h"

namespace systola {
namespace {

struct Slice {
  int64_t start = 0;
  int64_t end = 0;
  size_t subject = 0;  ///< of the longest event in it
  int64_t events = 1;
  int64_t longest_cycles = end - start;
};

/// Joins the slices that start within one of `most_slices` equal parts of the run.
std::vector<Slice> thin_out(const std::vector<Slice>& slices, int64_t most_slices) {
  if (std::ssize(slices) <= most_slices) return slices;
  const int64_t part_cycles = slices.back().start / most_slices + 1;
  std::vector<Slice> joined;
  for (const Slice& slice : slices) {
    if (joined.empty() || joined.back().start / part_cycles != slice.start / part_cycles) {
      joined.push_back(slice);
      continue;
    }
    Slice& last = joined.back();
    if (slice.longest_cycles > last.longest_cycles) last.subject = slice.subject;
    last.longest_cycles = std::max(last.longest_cycles, slice.longest_cycles);
    last.end = slice.end;
    ++last.events;
  }
  return joined;
}

class TraceWriter {
 public:
  TraceWriter(const std::string& title, int64_t most_slices)
      : most_slices_(most_slices),
        events_(fmt::format(R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})", json_quote(title))) {}

  /// `describe` gives the name of a slice's subject and its layer.
  void add_track(const char* name, const std::vector<Slice>& slices,
                 const std::function<std::pair<std::string, std::string>(size_t)>& describe) {
    ++track_;
    events_ += fmt::format(
        ",\n"
        R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
        track_, name);
    for (const Slice& slice : thin_out(slices, most_slices_)) {
      auto [text, layer] = describe(slice.subject);
      if (slice.events > 1) text += fmt::format(" and {} more", slice.events - 1);
      const std::string details = layer.empty() ? "" : fmt::format(R"(,"args":{{"layer":{}}})", json_quote(layer));
      events_ += fmt::format(
          ",\n"
          R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"name":{}{}}})",
          track_, slice.start, slice.end - slice.start, json_quote(text), details);
    }
  }

  std::string text() const { return "{\"traceEvents\":[\n" + events_ + "\n]}\n"; }

 private:
  int64_t most_slices_;
  std::string events_;
  int track_ = 1;  ///< Perfetto takes the track with the process's own number for its main thread
};

std::vector<Slice> unit_slices(const Profile& profile, Unit unit) {
  std::vector<Slice> slices;
  for (int64_t index = 0; index < profile.program.size(); ++index) {
    // A NoOp of the 8-bit core starts out of turn, and would cut its neighbour short.
    if (profile.program.unit(index) != unit || (unit != Unit::Decoder && profile.program.vectors(index) == 0)) continue;
    const Timing& timing = profile.timeline.timings[index];
    // A unit is pipelined, and slices on one track may not overlap.
    if (!slices.empty()) slices.back().end = std::min(slices.back().end, timing.start);
    slices.push_back({timing.start, timing.end, static_cast<size_t>(index)});
  }
  return slices;
}

}  // namespace

std::string perfetto_trace(const Profile& profile, int64_t most_slices) {
  const char* source = profile.summary.is_estimate ? "estimate" : "RTL";
  TraceWriter writer(fmt::format("{} ({}; 1 us is 1 cycle)", profile.summary.model, source), most_slices);

  std::vector<Slice> programs;
  for (size_t number = 0; number <= profile.timeline.breaks.size(); ++number) {
    programs.push_back({profile.timeline.start_of(number), profile.timeline.end_of(number), number});
  }
  writer.add_track("programs", programs,
                   [](size_t number) { return std::pair(fmt::format("program {}", number + 1), ""); });

  std::vector<Slice> layers;
  for (const LayerSpan& span : profile.spans) {
    layers.push_back({layers.empty() ? 0 : layers.back().end, span.end, static_cast<size_t>(span.layer)});
  }
  writer.add_track("layers", layers, [&](size_t layer) { return std::pair(profile.layers[layer].name, ""); });

  std::vector<Slice> waits;
  int64_t start = 0;
  for (const ArraySpan& span : profile.timeline.array) {
    if (span.state != ArrayState::Busy) waits.push_back({start, span.end, static_cast<size_t>(span.state)});
    start = span.end;
  }
  writer.add_track("array waits for", waits, [&](size_t state) {
    return std::pair(profile.program.state_name(static_cast<ArrayState>(state)), "");
  });

  for (int index = 0; index < kUnitCount; ++index) {
    const auto unit = static_cast<Unit>(index);
    if (profile.program.unit_name(unit) == nullptr) continue;
    writer.add_track(profile.program.unit_name(unit), unit_slices(profile, unit), [&](size_t at) {
      return std::pair(profile.program.text(static_cast<int64_t>(at)), profile.layers[profile.layer_of[at]].name);
    });
  }
  return writer.text();
}

}  // namespace systola
