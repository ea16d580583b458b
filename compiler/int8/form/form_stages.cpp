#include "compiler/int8/form/form_stages.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "compiler/int8/form/drain_steps.h"
#include "compiler/int8/form/stage_sums.h"
#include "compiler/ir/layer_taps.h"
#include "graph/graph.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

using step::Combiner;

std::string operator_of(const step::Affine& /*affine*/) { return "Affine"; }
std::string operator_of(const step::Clamp& /*clamp*/) { return "Clip"; }
std::string operator_of(const step::Slope& /*slope*/) { return "LeakyRelu"; }
std::string operator_of(const step::Curve& curve) { return operation_name(curve.function); }
std::string operator_of(const step::Store& /*store*/) { return "Copy"; }
std::string operator_of(const step::Combine& combine) {
  constexpr std::array<std::string_view, 5> kNames{"Copy", "Add", "Mul", "Min", "Max"};
  return std::string(kNames.at(static_cast<size_t>(combine.combiner)));
}

/// Follows the running value of one layer. That is either the result of an open stage, which takes steps for as long as
/// they fit, or it lies in a buffer, from which the next stage takes it.
class LayerCutter {
 public:
  LayerCutter(StageNetwork& network, TiledLayer layer)
      : network_(network), layer_(std::move(layer)), results_(buffers_stored(layer_)) {}

  void run() {
    if (!layer_.contraction.empty()) contract();
    for (const Step& step : layer_.steps) {
      next_operator_ = std::visit([](const auto& alternative) { return operator_of(alternative); }, step);
      std::visit([this](const auto& alternative) { apply(alternative); }, step);
    }
  }

 private:
  /// A layer may go on with fewer channels than it has stored.
  int channels() const { return network_.buffers[results_.front()].channels; }

  void contract() {
    Contraction<float>& contraction = layer_.contraction;
    Stage lanewise = split_off_lanewise(layer_, network_.lanes);
    const bool is_split = !lanewise.products.empty();
    if (is_split) {
      open(std::move(lanewise));
      close();
    }
    const std::vector<Source> lanewise_sums = held_;
    next_operator_ = layer_.outline.operators;
    open(take_sums(layer_, network_.lanes));
    std::copy_n(contraction.bias.begin(), channels(), stage_->bias.begin());
    if (is_split) absorb(*stage_, step::Combine{Combiner::Add, lanewise_sums});
  }

  template <typename DrainStep>
  void apply(const DrainStep& step) {
    if (stage_ && absorb(*stage_, step)) return;
    reopen();
    const bool fits = absorb(*stage_, step);
    SYSTOLA_CHECK(fits, "a step of layer '{}' fits into no stage", layer_.outline.name);
  }

  void apply(const step::Curve& curve) {
    if (stage_ && absorb(*stage_, curve)) return;
    if (stage_) filter_operands(*stage_, network_.lanes);
    apply<step::Curve>(curve);
  }

  void apply(const step::Store& store) {
    if (!stage_) reopen();
    close(store.buffer);
    results_.erase(results_.begin());
  }

  void apply(const step::Combine& combine) {
    switch (combine.combiner) {
      case Combiner::Assign: return assign(combine);
      case Combiner::Add: return add(combine);
      case Combiner::Multiply: return apply<step::Combine>(combine);
      case Combiner::Max: return take_larger(combine.sources);
      case Combiner::Min: return take_smaller(combine.sources);
    }
  }

  void assign(const step::Combine& combine) {
    stage_.reset();
    held_ = combine.sources;
    if (!combine.scale.empty()) apply(step::Affine{combine.scale, LaneValues(channels())});
  }

  /// What the drain cannot add becomes one more product of a filter.
  void add(const step::Combine& combine) {
    const auto is_operand = [&](const Source& source) {
      return source.tap < 0 || reaches_all_once(layer_.outline.taps[source.tap], layer_.outline.pixels);
    };
    if (llvm::all_of(combine.sources, is_operand) && !llvm::is_contained(combine.scale, 0.0F)) {
      return apply<step::Combine>(combine);
    }
    if (!stage_ || stage_->work != Work::Filter || !is_bare(*stage_)) reopen();
    add_filter_products(*stage_, combine.sources, combine.scale, network_.lanes);
  }

  void take_larger(const std::vector<Source>& sources) {
    if (!stage_ || stage_->work != Work::Maximum || !is_bare(*stage_)) {
      if (stage_) close();
      open_maximum(held_);
    }
    add_maximum_sources(*stage_, sources);
  }

  /// The core has no minimum, so this is minus the maximum of the negatives.
  void take_smaller(const std::vector<Source>& sources) {
    const bool goes_on = stage_ && stage_->work == Work::Maximum && is_affine(*stage_) && all_equal(stage_->gain, -1) &&
                         all_equal(stage_->bias, 0);
    if (!goes_on) {
      if (stage_) close();
      open_maximum(negated(held_));
      stage_->gain.assign(channels(), -1);
    }
    add_maximum_sources(*stage_, negated(sources));
  }

  /// The same sources, in negated copies of their buffers.
  std::vector<Source> negated(std::vector<Source> sources) {
    std::vector<Tap>& taps = layer_.outline.taps;
    llvm::SmallDenseMap<int, int> twins;
    for (Source& source : sources) {
      const auto [twin, is_new] = twins.try_emplace(source.tap, taps.size());
      if (is_new) {
        Tap tap = taps[source.tap];
        tap.source = negated_buffer(tap.source);
        taps.push_back(std::move(tap));
      }
      source.tap = twin->second;
    }
    return sources;
  }

  BufferId negated_buffer(BufferId id) {
    if (const auto known = negated_.find(id); known != negated_.end()) return known->second;
    const BufferId result = add_buffer_like(id, "negated");
    const TiledBuffer& buffer = network_.buffers[result];
    TiledLayer layer{{layer_.outline.name + "#negated", "Neg", 0, buffer.blocks, buffer.pixels}};
    assign_from(layer, id);
    layer.steps.emplace_back(step::Affine{LaneValues(buffer.channels, -1), LaneValues(buffer.channels)});
    layer.steps.emplace_back(step::Store{result});
    LayerCutter(network_, std::move(layer)).run();
    return negated_[id] = result;
  }

  BufferId add_buffer_like(BufferId id, std::string_view suffix) {
    const TiledBuffer& like = network_.buffers[id];
    TiledBuffer buffer{{fmt::format("{}#{}", like.name, suffix), BufferKind::Temporary, like.blocks, like.pixels},
                       like.channels};
    network_.buffers.push_back(std::move(buffer));
    return static_cast<BufferId>(network_.buffers.size() - 1);
  }

  void open(Stage stage) {
    stage.products.resize(layer_.outline.blocks);
    reset_drain(stage, channels());
    stage.outline.operators = count_ == 0 ? layer_.outline.operators : next_operator_;
    stage_ = std::move(stage);
  }

  void open_maximum(const std::vector<Source>& sources) {
    open({.work = Work::Maximum});
    add_maximum_sources(*stage_, sources);
  }

  /// Opens a stage that hands on the running value.
  void reopen() {
    if (stage_) close();
    open({.work = Work::Filter});
    add_filter_products(*stage_, held_, {}, network_.lanes);
  }

  void close() { close(add_buffer_like(results_.front(), fmt::format("stage{}", count_ + 1))); }

  void close(BufferId result) {
    Stage stage = *std::exchange(stage_, std::nullopt);
    take_outline(stage, layer_.outline);
    if (++count_ > 1) stage.outline.name += fmt::format("#{}", count_);
    stage.outline.macs = std::exchange(layer_.outline.macs, 0);
    stage.result = result;
    finish_drain(stage, network_.lanes);
    network_.stages.push_back(std::move(stage));

    held_.clear();
    for (int block = 0; block < layer_.outline.blocks; ++block) {
      held_.push_back({static_cast<int>(layer_.outline.taps.size()), block});
    }
    layer_.outline.taps.push_back({result, {{.count = layer_.outline.pixels}}});
  }

  StageNetwork& network_;
  TiledLayer layer_;               ///< the sources of the open stage name its taps
  std::vector<BufferId> results_;  ///< those still to be stored
  std::optional<Stage> stage_;
  std::vector<Source> held_;  ///< the running value, while no stage is open
  int count_ = 0;             ///< of the stages so far
  std::string next_operator_;
  llvm::DenseMap<BufferId, BufferId> negated_;
};

}  // namespace

StageNetwork form_stages(TiledNetwork network, const Target& /*target*/) {
  StageNetwork result{
      network.lanes, std::move(network.buffers), {}, std::move(network.inputs), std::move(network.outputs)};
  for (TiledLayer& layer : network.layers) LayerCutter(result, std::move(layer)).run();
  return result;
}

}  // namespace systola::int8
