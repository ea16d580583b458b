#include "compiler/ir/repeats.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace systola {
namespace {

bool has_weights(const TiledLayer& layer) { return layer.outline.macs > 0 && !layer.contraction.tiles.empty(); }

/// Numbers each value by how it comes about, as value numbering does, but blind to what the weights are applied to.
class RepeatFinder {
 public:
  explicit RepeatFinder(const TiledNetwork& network)
      : network_(network), origins_(network.buffers.size()), classes_(network.buffers.size()) {
    for (int index = 0; index < std::ssize(network.layers); ++index) {
      const TiledLayer& layer = network.layers[index];
      if (has_weights(layer)) users_of_weights_[layer.contraction.tiles].push_back(index);
    }
  }

  Repeats run() {
    for (int index = 0; index < std::ssize(network_.layers); ++index) add_layer(index);
    classes_.compress();
    Repeats repeats{std::move(stages_), std::vector<std::vector<BufferId>>(classes_.getNumClasses())};
    for (BufferId id = 0; id < std::ssize(network_.buffers); ++id) repeats.buffers[classes_[id]].push_back(id);
    const auto is_alone = [](const auto& members) { return members.size() < 2; };
    std::erase_if(repeats.stages, is_alone);
    std::erase_if(repeats.buffers, is_alone);
    return repeats;
  }

 private:
  static constexpr int kNone = -1;
  enum Derivation : uint8_t { Weights, Follower, Width, AfterStep };

  struct Origin {
    int layer = kNone;
    int part = kNone;   ///< of the value that was stored, if it repeats
    int followers = 0;  ///< the layers so far that took their part from it
  };

  /// The number of the part that derives from `from` in some way. Equal arguments give equal numbers.
  int derive(Derivation how, int from, int detail) {
    const auto [entry, is_new] = parts_.try_emplace({how, from, detail}, stages_.size());
    if (is_new) stages_.emplace_back();
    return entry->second;
  }

  /// A layer without weights goes by its latest operand, since an earlier one may come from the previous repeat.
  int first_part(const TiledLayer& layer) {
    if (has_weights(layer)) {
      const std::vector<int>& users = users_of_weights_.at(layer.contraction.tiles);
      return users.size() > 1 ? derive(Weights, users.front(), 0) : kNone;
    }
    if (layer.outline.taps.empty()) return kNone;
    const auto stored_at = [&](const Tap& tap) { return std::pair(origins_[tap.source].layer, tap.source); };
    Origin& latest = origins_[std::ranges::max_element(layer.outline.taps, {}, stored_at)->source];
    return latest.part == kNone ? kNone : derive(Follower, latest.part, latest.followers++);
  }

  /// Each of the buffers joins the one in the same place of the first list that was given for this part.
  void join(int part, const llvm::SetVector<BufferId>& buffers) {
    for (const auto& buffer : llvm::enumerate(buffers)) {
      const std::tuple role(part, static_cast<int>(buffer.index()), network_.buffers[buffer.value()].blocks);
      classes_.join(first_in_role_.try_emplace(role, buffer.value()).first->second, buffer.value());
    }
  }

  void add_layer(int index) {
    const TiledLayer& layer = network_.layers[index];
    int part = first_part(layer);
    if (part != kNone) {
      part = derive(Width, part, layer.outline.blocks);
      stages_[part].push_back({index, 0});
      llvm::SetVector<BufferId> multiplied;
      for (const std::vector<Product>& products : layer.contraction.products) {
        for (const Product& product : products) multiplied.insert(layer.outline.taps[product.source.tap].source);
      }
      join(part, multiplied);
    }
    for (int stage = 1; stage <= std::ssize(layer.steps); ++stage) {
      const Step& step = layer.steps[stage - 1];
      const int next = part == kNone ? kNone : add_step(layer, step, part, {index, stage});
      // The last repeat may store less than the others, and goes on in the same way all the same.
      if (const auto* store = std::get_if<step::Store>(&step)) {
        origins_[store->buffer] = {index, next};
      } else {
        part = next;
      }
    }
  }

  int add_step(const TiledLayer& layer, const Step& step, int before, LayerStage stage) {
    llvm::SetVector<BufferId> buffers;
    size_t kind = step.index();
    if (const auto* store = std::get_if<step::Store>(&step)) buffers.insert(store->buffer);
    if (const auto* combine = std::get_if<step::Combine>(&step)) {
      kind = std::variant_size_v<Step> + static_cast<size_t>(combine->combiner);
      for (const Source& source : combine->sources) {
        if (source.tap >= 0) buffers.insert(layer.outline.taps[source.tap].source);
      }
    }
    const int part = derive(AfterStep, before, static_cast<int>(kind));
    stages_[part].push_back(stage);
    join(part, buffers);
    return part;
  }

  const TiledNetwork& network_;
  /// Different weights differ within their first few, so comparing them costs far less than hashing them.
  std::map<std::reference_wrapper<const std::vector<float>>, std::vector<int>, std::less<std::vector<float>>>
      users_of_weights_;
  llvm::DenseMap<std::tuple<int, int, int>, int> parts_;
  std::vector<std::vector<LayerStage>> stages_;  ///< by part
  std::vector<Origin> origins_;                  ///< by buffer
  llvm::DenseMap<std::tuple<int, int, int>, BufferId> first_in_role_;
  llvm::IntEqClasses classes_;
};

}  // namespace

Repeats find_repeats(const TiledNetwork& network) { return RepeatFinder(network).run(); }

}  // namespace systola
