#include <llvm/ADT/STLExtras.h>

#include <set>
#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/lower/passes/passes.h"

namespace systola {
namespace {

/// Which layers can run next, and what each would add to the vectors that are alive.
class Frontier {
 public:
  explicit Frontier(const TiledNetwork& network)
      : buffers_(network.buffers), readers_(buffers_.size()), readers_left_(buffers_.size()) {
    for (int index = 0; index < std::ssize(network.layers); ++index) {
      Uses uses{buffers_read(network.layers[index]), buffers_stored(network.layers[index])};
      for (const BufferId buffer : uses.reads) {
        readers_[buffer].push_back(index);
        ++readers_left_[buffer];
        const BufferKind kind = buffers_[buffer].kind;
        if (kind == BufferKind::Temporary || kind == BufferKind::Output) ++uses.awaited;
      }
      layers_.push_back(std::move(uses));
    }
    for (int index = 0; index < std::ssize(layers_); ++index) review(index);
  }

  bool empty() const { return ready_.empty(); }

  /// The first layer that frees more than it stores, or else simply the first. Always taking the least growth would
  /// start every small branch early and leave them all alive.
  int take_next() {
    const int next = *(shrinking_.empty() ? ready_ : shrinking_).begin();
    ready_.erase(next);
    shrinking_.erase(next);
    layers_[next].has_run = true;
    for (const BufferId buffer : layers_[next].reads) {
      // Its last reader will free it.
      if (--readers_left_[buffer] == 1) llvm::for_each(readers_[buffer], [&](int reader) { review(reader); });
    }
    for (const BufferId buffer : layers_[next].stores) {
      for (const int reader : readers_[buffer]) {
        --layers_[reader].awaited;
        review(reader);
      }
    }
    return next;
  }

 private:
  struct Uses {
    std::vector<BufferId> reads;
    std::vector<BufferId> stores;
    int awaited = 0;
    bool has_run = false;
  };

  void review(int layer) {
    if (layers_[layer].awaited > 0 || layers_[layer].has_run) return;
    ready_.insert(layer);
    if (growth(layer) <= 0) shrinking_.insert(layer);
  }

  int64_t alive_vectors(BufferId buffer) const {
    return buffers_[buffer].kind == BufferKind::Constant ? 0 : buffers_[buffer].vectors();
  }

  int64_t growth(int layer) const {
    int64_t vectors = 0;
    for (const BufferId buffer : layers_[layer].stores)
      vectors += readers_left_[buffer] > 0 ? alive_vectors(buffer) : 0;
    for (const BufferId buffer : layers_[layer].reads)
      vectors -= readers_left_[buffer] == 1 ? alive_vectors(buffer) : 0;
    return vectors;
  }

  const std::vector<TiledBuffer>& buffers_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> readers_left_;
  std::vector<Uses> layers_;
  std::set<int> ready_;
  std::set<int> shrinking_;  ///< of those; a layer's growth only falls while it waits
};

}  // namespace

void order_layers(TiledNetwork& network) {
  Frontier frontier(network);
  std::vector<TiledLayer> layers = std::exchange(network.layers, {});
  while (!frontier.empty()) network.layers.push_back(std::move(layers[frontier.take_next()]));
}

}  // namespace systola
