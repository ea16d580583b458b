// Every pass keeps what a graph computes, and what its layers say of themselves.

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/ir/geometry/runs.h"
#include "compiler/ir/layer_structure.h"
#include "compiler/ir/tables.h"
#include "compiler/lower/passes/passes.h"
#include "compiler/simplify/simplify.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "tests/compiler/lower/random_model.h"
#include "tests/properties/property.h"

namespace systola {
namespace {

RandomModel any_model() { return {static_cast<unsigned>(any_choice(1, 1000)), any_choice}; }

Target any_target() {
  const int lanes = any_choice(2, 9);
  return Target(any_bool() ? extended_with(lanes) : stock_with(lanes), {}, any_bool() ? Tune::Tensil : Tune::Systola);
}

bool are_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  return std::ranges::equal(actual, expected, [](const Tensor& got, const Tensor& wanted) {
    float largest = 1;
    for (const float value : wanted.floats) largest = std::max(largest, std::abs(value));
    const auto is_close = [&](float a, float b) { return std::abs(a - b) <= 1e-4F * largest; };
    return got.shape == wanted.shape && std::ranges::equal(got.floats, wanted.floats, is_close);
  });
}

PROPERTY(HostGraphs, ReadBack) {
  RandomModel model = any_model();
  Graph graph = model.graph();
  remove_unused(graph);
  const std::string text = graph_to_json(graph);
  const Graph read = graph_from_json(text);
  const std::vector<Tensor> inputs = model.random_inputs();
  require(print_graph(read) == print_graph(graph) && interpret(read, inputs) == interpret(graph, inputs),
          [&] { return std::string(text); });
}

PROPERTY(Simplify, KeepsAGraphsMeaning) {
  RandomModel model = any_model();
  Graph graph = model.graph();
  simplify(graph);
  const std::vector<Tensor> inputs = model.random_inputs();
  require(are_close(interpret(graph, inputs), interpret(model.graph(), inputs)),
          [&] { return print_graph(model.graph()) + "became\n" + print_graph(graph); });
}

PROPERTY(TiledPasses, EachKeepsAGraphsMeaning) {
  RandomModel model = any_model();
  const Target target = any_target();
  const std::vector<Tensor> inputs = model.random_inputs();
  const std::vector<Tensor> expected = interpret(model.graph(), inputs);
  TiledNetwork network = lower_operations(model.graph(), target);
  const auto check_after = [&](std::string_view pass) {
    // A pass may leave taps and buffers behind that nothing uses, which the verifier does not allow.
    TiledNetwork tidy = network;
    remove_unused(tidy);
    verify_tiled(tidy);
    require(are_close(evaluate_tiled(tidy, inputs), expected),
            [&] { return print_graph(model.graph()) + "after " + std::string(pass) + "\n" + print_tiled(network); });
  };
  check_after("lower_operations");
  for (const TiledPass& pass : tiled_passes(target)) {
    pass.run(network);
    check_after(pass.name);
  }
}

/// The pairs of pixels that a structure's axes give one of its positions.
Pairs pairs_at(const Structure& structure, int64_t position) {
  std::vector<Pairs> along(structure.axes.size());
  Shape out_sizes(along.size());
  Shape in_sizes(along.size());
  for (size_t i = along.size(); i-- > 0; position /= structure.axes[i].kernel) {
    const ConvAxis& axis = structure.axes[i];
    along[i] = axis.pairs(position % axis.kernel);
    out_sizes[i] = axis.out_size;
    in_sizes[i] = axis.in_size;
  }
  return pairs_across_axes(along, out_sizes, in_sizes);
}

/// Each pair once, in order: a maximum repeats a pixel in place of the padding.
Pairs distinct(Pairs pairs) {
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

/// A convolution's taps follow its positions one by one, and a pooling's cover its window between them.
bool axes_describe_taps(const LayerOutline& outline, int index) {
  const Structure& structure = outline.structures[index];
  std::map<int, Pairs> read;
  for (const Tap& tap : outline.taps) {
    if (tap.structure != index) continue;
    for_each_pixel_pair(tap, [&](int64_t in, int64_t out) {
      read[tap.position].push_back({static_cast<int>(out), static_cast<int>(in)});
    });
  }
  int64_t places = 1;
  for (const ConvAxis& axis : structure.axes) places *= axis.kernel;
  return std::ranges::all_of(read, [&](const auto& entry) {
    Pairs described;
    for (int64_t place = 0; place < places; ++place) {
      if (!is_pooling(structure.kind) && place != entry.first) continue;
      for (const Pair& pair : pairs_at(structure, place)) described.push_back(pair);
    }
    return distinct(described) == distinct(entry.second);
  });
}

PROPERTY(TiledPasses, KeepEachLayersStructure) {
  const TiledNetwork network = lower(any_model().graph(), any_target());
  for (const TiledLayer& layer : network.layers) {
    const auto evidence = [&] { return print_layer(layer, network.lanes); };
    for (const std::vector<Product>& products : layer.contraction.products) {
      for (const Product& product : products) {
        require(layer.outline.taps[product.source.tap].structure != kNoStructure, evidence);
      }
    }
    for (int index = 0; index < std::ssize(layer.outline.structures); ++index) {
      const Structure& structure = layer.outline.structures[index];
      require(!structure.reads_in_order || structure.axes.empty() || axes_describe_taps(layer.outline, index),
              evidence);
    }
  }
}

}  // namespace
}  // namespace systola
