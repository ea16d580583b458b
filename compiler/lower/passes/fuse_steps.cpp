#include <algorithm>
#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {
namespace {

class StepFuser {
 public:
  explicit StepFuser(const TiledNetwork& network) : network_(network), producers_(network.buffers.size(), kNone) {}

  void add(TiledLayer layer) {
    int host = layer.contraction.empty() ? choose_host(layer) : kNone;
    const std::vector<BufferId> reads = buffers_read(layer);
    const std::vector<BufferId> stores = buffers_stored(layer);
    if (host == kNone) {
      host = push({std::move(layer)});
    } else {
      const bool too_early = std::ranges::any_of(reads, [&](BufferId buffer) { return producers_[buffer] > host; });
      if (too_early) host = push(std::exchange(entries_[host], {}));
      append(entries_[host], std::move(layer));
    }
    for (const BufferId buffer : stores) producers_[buffer] = host;
    for (const BufferId buffer : reads) {
      if (producers_[buffer] != kNone && producers_[buffer] != host) entries_[producers_[buffer]].is_read = true;
    }
  }

  std::vector<TiledLayer> finish() {
    std::vector<TiledLayer> layers;
    for (Entry& entry : entries_) {
      if (!entry.layer.steps.empty()) layers.push_back(std::move(entry.layer));
    }
    return layers;
  }

 private:
  static constexpr int kNone = -1;
  /// A longer chain gains nothing, and all of a layer's operands and constants must be at hand together.
  static constexpr size_t kMostSteps = 32;

  struct Entry {
    TiledLayer layer;  ///< without steps once it has moved to the end
    bool is_read = false;
    std::string last_node;
  };

  int push(Entry entry) {
    const auto index = static_cast<int>(entries_.size());
    if (entry.last_node.empty()) entry.last_node = entry.layer.outline.name;
    for (const BufferId buffer : buffers_stored(entry.layer)) producers_[buffer] = index;
    entries_.push_back(std::move(entry));
    return index;
  }

  /// The layer whose running value is what `combine` reads, if `layer` can go on from there.
  int host_of(const TiledLayer& layer, const step::Combine& combine) const {
    const std::optional<BufferId> buffer = whole_source(network_, layer, combine);
    const int host = buffer ? producers_[*buffer] : kNone;
    if (host == kNone) return kNone;
    const std::vector<Step>& steps = entries_[host].layer.steps;
    if (std::get<step::Store>(steps.back()).buffer != buffer || steps.size() > kMostSteps) return kNone;
    for (int tap = 0; tap < std::ssize(layer.outline.taps); ++tap) {
      if (tap == combine.sources.front().tap) continue;
      // A layer cannot read what it stores, and can only wait for a later operand if nothing has read it yet.
      const int producer = producers_[layer.outline.taps[tap].source];
      if (producer == host || (producer > host && entries_[host].is_read)) return kNone;
    }
    return host;
  }

  /// Every combiner commutes, so either of the first two operands may be the running value. Puts the one with the later
  /// producer first.
  int choose_host(TiledLayer& layer) const {
    auto& first = std::get<step::Combine>(layer.steps[0]);
    auto* second = std::get_if<step::Combine>(&layer.steps[1]);
    const int host = host_of(layer, first);
    if (second == nullptr || (!first.scale.empty() && second->combiner != step::Combiner::Add)) return host;
    const int other = host_of(layer, *second);
    if (other <= host) return host;
    std::swap(first.sources, second->sources);
    std::swap(first.scale, second->scale);
    return other;
  }

  static void append(Entry& host, TiledLayer layer) {
    std::vector<Step>& steps = host.layer.steps;
    const auto assign = std::get<step::Combine>(layer.steps.front());
    const int assigning_tap = assign.sources.front().tap;
    layer.steps.erase(layer.steps.begin());
    layer.outline.taps.erase(layer.outline.taps.begin() + assigning_tap);
    for_each_source(layer, [&](Source& source) { source.tap -= source.tap > assigning_tap ? 1 : 0; });
    move_taps(layer, host.layer);
    if (!assign.scale.empty()) steps.emplace_back(step::Affine{assign.scale, LaneValues(assign.scale.size())});
    for (Step& step : layer.steps) steps.push_back(std::move(step));

    // One ONNX node may have become several operations.
    std::string& operators = host.layer.outline.operators;
    const bool is_listed = layer.outline.name == host.last_node && operators.ends_with(layer.outline.operators);
    if (!is_listed) operators += "+" + layer.outline.operators;
    host.last_node = layer.outline.name;
  }

  const TiledNetwork& network_;
  std::vector<int> producers_;  ///< for each buffer, an index into `entries_`
  std::vector<Entry> entries_;
};

}  // namespace

void fuse_steps(TiledNetwork& network) {
  StepFuser fuser(network);
  for (TiledLayer& layer : network.layers) fuser.add(std::move(layer));
  network.layers = fuser.finish();
}

}  // namespace systola
