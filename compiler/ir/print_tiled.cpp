#include <llvm/ADT/STLExtras.h>

#include <array>
#include <string_view>

#include "compiler/ir/outline_text.h"
#include "compiler/ir/tiled_network.h"
#include "graph/graph.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

std::string step_text(const step::Affine& affine) {
  return fmt::format("affine scale {} offset {}", values_text(affine.scale), values_text(affine.offset));
}

std::string step_text(const step::Clamp& clamp) {
  return fmt::format("clamp from {} to {}", values_text(clamp.low), values_text(clamp.high));
}

std::string step_text(const step::Slope& slope) { return "slope " + values_text(slope.slope); }

std::string step_text(const step::Curve& curve) { return "curve " + operation_name(curve.function); }

std::string step_text(const step::Combine& combine) {
  constexpr std::array<std::string_view, 5> kNames{"assign", "add", "multiply", "min", "max"};
  return fmt::format("{} {}{}", kNames.at(static_cast<size_t>(combine.combiner)),
                     list_text(combine.sources, source_text),
                     combine.scale.empty() ? "" : " times " + values_text(combine.scale));
}

std::string step_text(const step::Store& store) { return fmt::format("store b{}", store.buffer); }

std::string contraction_text(const TiledLayer& layer, int lanes) {
  const Contraction<float>& contraction = layer.contraction;
  const std::string products = counted(count_items(contraction.products), "product");
  const std::string bias = values_text(contraction.bias);
  if (layer.takes_lane_maximum) return fmt::format("largest lane of {}, bias {}", products, bias);
  if (!layer.computed_tiles.empty()) {
    return fmt::format("contract {} of {}, bias {}", products, list_text(layer.computed_tiles, tile_text), bias);
  }
  return fmt::format("contract {} of {}, weights {}, bias {}", products,
                     counted(std::ssize(contraction.tiles) / lanes / lanes, "tile"), values_text(contraction.tiles),
                     bias);
}

}  // namespace

std::string print_layer(const TiledLayer& layer, int lanes) {
  std::string text = outline_text("layer", layer.outline);
  if (!layer.contraction.empty()) text += "  " + contraction_text(layer, lanes) + "\n";
  for (const Step& step : layer.steps) {
    text += "  " + std::visit([](const auto& alternative) { return step_text(alternative); }, step) + "\n";
  }
  return text;
}

std::string print_tiled(const TiledNetwork& network) {
  std::string text;
  for (const auto& [id, buffer] : llvm::enumerate(network.buffers)) {
    text += buffer_text(id, buffer, buffer.channels) + "\n";
  }
  text += ports_text("input", network.inputs);
  for (const TiledLayer& layer : network.layers) text += print_layer(layer, network.lanes);
  return text + ports_text("output", network.outputs);
}

}  // namespace systola
