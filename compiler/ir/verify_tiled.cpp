#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "compiler/ir/curves.h"
#include "compiler/ir/geometry/layout.h"
#include "compiler/ir/layer_structure.h"
#include "compiler/ir/layer_taps.h"
#include "compiler/ir/tiled_network.h"
#include "graph/functions.h"
#include "support/error.h"

namespace systola {
namespace {

bool all_finite(const std::vector<float>& values) {
  int others = 0;  // a loop with no early exit can be vectorised
  for (const float value : values) others |= std::isfinite(value) ? 0 : 1;
  return others == 0;
}

int64_t product_of(const std::vector<ConvAxis>& axes, int64_t ConvAxis::*size) {
  int64_t product = 1;
  for (const ConvAxis& axis : axes) product *= axis.*size;
  return product;
}

class LayerVerifier {
 public:
  /// `filled` tells which buffers are complete, and gains those that the layer stores.
  LayerVerifier(const TiledNetwork& network, const TiledLayer& layer, llvm::BitVector& filled)
      : network_(network), layer_(layer), outline_(layer.outline), filled_(filled) {}

  void run() {
    expect(outline_.blocks > 0 && outline_.pixels > 0 && outline_.row_pixels > 0, "it is empty");
    for (const Tap& tap : outline_.taps) check_tap(tap);
    check_contraction();
    for (int index = 0; index < std::ssize(outline_.structures); ++index) check_structure(index);
    expect(!layer_.steps.empty() && std::holds_alternative<step::Store>(layer_.steps.back()),
           "it ends without a Store");
    const auto* first = std::get_if<step::Combine>(&layer_.steps.front());
    expect(!layer_.contraction.empty() || (first != nullptr && first->combiner == step::Combiner::Assign),
           "it starts with neither a contraction nor an Assign");
    for (const Step& step : layer_.steps) std::visit([&](const auto& alternative) { this->check(alternative); }, step);
  }

 private:
  void expect(bool holds, std::string_view fault) const {
    SYSTOLA_CHECK(holds, "a layer is inconsistent: {}\n{}", fault, print_layer(layer_, network_.lanes));
  }

  bool exists(BufferId buffer) const { return buffer >= 0 && buffer < std::ssize(network_.buffers); }

  void check_tap(const Tap& tap) const {
    expect(exists(tap.source) && filled_[tap.source], "a tap reads a buffer that no earlier layer stores");
    expect(stays_within(tap, outline_.pixels, network_.buffers[tap.source].pixels),
           "a run leaves its buffer or the layer");
    if (tap.structure == kNoStructure) return;
    expect(tap.structure >= 0 && tap.structure < std::ssize(outline_.structures), "a tap names no structure");
    const Structure& structure = outline_.structures[tap.structure];
    expect(tap.position >= 0 && tap.position < structure.positions, "a tap names no position of its structure");
    const TiledBuffer& input = network_.buffers[tap.source];
    expect(!structure.reads_in_order ||
               (input.channels == structure.groups * structure.group_inputs &&
                (structure.axes.empty() || input.pixels == product_of(structure.axes, &ConvAxis::in_size))),
           "a structure reads a buffer of another size");
  }

  void check_structure(int index) const {
    const Structure& structure = outline_.structures[index];
    const bool has_weights = !is_pooling(structure.kind) && structure.kind != StructureKind::Copy;
    expect(has_weights ? structure.kind == kind_of_groups(structure.groups, structure.group_inputs)
                       : structure.group_inputs == 1 && structure.group_outputs == 1,
           "a structure's kind does not suit its groups");
    expect(ceil_div<int64_t>(structure.groups * structure.group_outputs, network_.lanes) == outline_.blocks,
           "a structure has other channels than its layer");
    expect(structure.axes.empty() ||
               (product_of(structure.axes, &ConvAxis::out_size) == outline_.pixels &&
                (!has_weights || product_of(structure.axes, &ConvAxis::kernel) == structure.positions)),
           "a structure's axes do not give its pixels or its positions");
    if (structure.kind != StructureKind::Dense) check_groups(structure, compact_weights(layer_, index, network_.lanes));
  }

  /// A gathered input may lie in any lanes, so there only the number of weights shows.
  void check_groups(const Structure& structure, const std::vector<std::vector<Weight>>& weights) const {
    for (int64_t output = 0; output < std::ssize(weights); ++output) {
      llvm::SmallDenseMap<int, int, 32> by_tap;
      for (const Weight& weight : weights[output]) {
        const bool is_in_group = weight.channel / structure.group_inputs == output / structure.group_outputs;
        expect(structure.reads_in_order ? is_in_group : ++by_tap[weight.tap] <= structure.group_inputs,
               "a channel weighs one outside its group");
      }
    }
  }

  void check_source(const Source& source) const {
    expect(source.tap >= 0 && source.tap < std::ssize(outline_.taps), "a source names no tap");
    expect(source.block >= 0 && source.block < network_.buffers[outline_.taps[source.tap].source].blocks,
           "a source names no block of its buffer");
  }

  void check_contraction() const {
    const Contraction<float>& contraction = layer_.contraction;
    const int64_t tile_size = int64_t{network_.lanes} * network_.lanes;
    expect(std::ssize(contraction.products) == outline_.blocks, "the products are not listed for each block");
    expect(std::ssize(contraction.tiles) % tile_size == 0 && all_finite(contraction.tiles),
           "a tile is cut short or not finite");
    if (!contraction.empty()) check_finite(contraction.bias);
    expect(layer_.has_constant_tiles() || contraction.tiles.empty(), "it has weights that it does not use");
    for (const ComputedTile& tile : layer_.computed_tiles) {
      expect(exists(tile.buffer) && filled_[tile.buffer] &&
                 stays_within(tile, network_.buffers[tile.buffer], network_.lanes),
             "a computed tile leaves its buffer, or comes before it");
    }
    const int64_t tiles = std::ssize(contraction.tiles) / tile_size + std::ssize(layer_.computed_tiles);
    for (const std::vector<Product>& products : contraction.products) {
      expect(products.empty() || !contraction.empty(), "it has products and no bias");
      for (const Product& product : products) {
        check_source(product.source);
        expect(layer_.takes_lane_maximum || (product.tile >= 0 && product.tile < tiles), "a product names no tile");
      }
    }
  }

  void check_size(const LaneValues& values) const {
    expect(std::ssize(values) == int64_t{outline_.blocks} * network_.lanes, "it lacks a number for some lane");
  }

  void check_finite(const LaneValues& values) const {
    check_size(values);
    expect(all_finite(values), "a lane's number is not finite");
  }

  void check_reaches_all_once(const Tap& tap) const {
    expect(reaches_all_once(tap, outline_.pixels), "a step does not reach every pixel exactly once");
  }

  void check(const step::Affine& affine) const {
    check_finite(affine.scale);
    check_finite(affine.offset);
  }

  void check(const step::Clamp& clamp) const {
    check_size(clamp.low);
    check_size(clamp.high);
  }

  void check(const step::Slope& slope) const { check_finite(slope.slope); }

  void check(const step::Curve& curve) const {
    const op::UnaryFunction function = curve.function.function;
    expect(is_curve(function) || is_wide_curve(function), "a function is no curve");
  }

  void check(const step::Combine& combine) const {
    const bool adds = combine.combiner == step::Combiner::Add;
    expect(std::ssize(combine.sources) == outline_.blocks, "a step lacks a source for some block");
    int checked_tap = -1;
    for (const Source& source : combine.sources) {
      if (adds && source.tap == -1) continue;
      check_source(source);
      if (!adds && source.tap != checked_tap) check_reaches_all_once(outline_.taps[source.tap]);
      checked_tap = source.tap;
    }
    if (combine.scale.empty()) return;
    expect(adds || combine.combiner == step::Combiner::Assign, "only an Assign or an Add may have a scale");
    check_finite(combine.scale);
  }

  void check(const step::Store& store) {
    expect(exists(store.buffer) && !filled_[store.buffer], "it stores a buffer that is missing or filled already");
    const TiledBuffer& buffer = network_.buffers[store.buffer];
    expect(buffer.blocks == outline_.blocks && buffer.pixels == outline_.pixels, "it stores a buffer of another size");
    filled_[store.buffer] = true;
  }

  const TiledNetwork& network_;
  const TiledLayer& layer_;
  const LayerOutline& outline_;
  llvm::BitVector& filled_;
};

void verify_buffer(const TiledBuffer& buffer, int lanes) {
  SYSTOLA_CHECK(buffer.pixels > 0 && buffer.channels > 0 && buffer.blocks == ceil_div(buffer.channels, lanes),
                "buffer '{}' has {} channels in {} blocks of {} pixels", buffer.name, buffer.channels, buffer.blocks,
                buffer.pixels);
  const int64_t expected = buffer.kind == BufferKind::Constant ? buffer.vectors() * lanes : 0;
  SYSTOLA_CHECK(std::ssize(buffer.values) == expected && all_finite(buffer.values),
                "buffer '{}' should hold {} finite values, and holds {}", buffer.name, expected, buffer.values.size());
}

void verify_ports(const TiledNetwork& network, const std::vector<BoundPort>& ports, BufferKind kind) {
  std::vector<int> bindings(network.buffers.size());
  for (const auto& [port, id] : ports) {
    SYSTOLA_CHECK(id >= 0 && id < std::ssize(network.buffers), "port '{}' has no buffer", port.name);
    const Layout layout = layout_along(port.shape, port.channel_axis);
    const TiledBuffer& buffer = network.buffers[id];
    SYSTOLA_CHECK(buffer.channels == layout.channels && buffer.pixels == layout.pixels,
                  "port '{}' has {} pixels of {} channels, but its buffer {} of {}", port.name, layout.pixels,
                  layout.channels, buffer.pixels, buffer.channels);
    ++bindings[id];
  }
  for (const auto& [buffer, count] : llvm::zip(network.buffers, bindings)) {
    SYSTOLA_CHECK(count == (buffer.kind == kind ? 1 : 0), "buffer '{}' is bound to {} ports", buffer.name, count);
  }
}

}  // namespace

void verify_tiled(const TiledNetwork& network) {
  llvm::BitVector filled;
  for (const TiledBuffer& buffer : network.buffers) {
    verify_buffer(buffer, network.lanes);
    filled.push_back(buffer.kind == BufferKind::Input || buffer.kind == BufferKind::Constant);
  }
  verify_ports(network, network.inputs, BufferKind::Input);
  verify_ports(network, network.outputs, BufferKind::Output);
  for (const TiledLayer& layer : network.layers) LayerVerifier(network, layer, filled).run();
  SYSTOLA_CHECK(filled.all(), "no layer stores buffer '{}'", network.buffers[filled.find_first_unset()].name);
}

}  // namespace systola
