#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "compiler/ir/layer_structure.h"
#include "compiler/ir/tiled_network.h"
#include "graph/graph.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// One number if all are the same, else their range.
std::string values_text(const LaneValues& values) {
  if (values.empty()) return "none";
  const auto [low, high] = std::ranges::minmax(values);
  return low == high ? fmt::format("{:.4g}", low) : fmt::format("{:.4g}..{:.4g}", low, high);
}

/// The first few items, and how many follow.
template <typename Item, typename Print>
std::string list_text(const std::vector<Item>& items, Print print) {
  constexpr size_t kShown = 4;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i) texts.push_back(print(items[i]));
  if (items.size() > kShown) texts.push_back(fmt::format("and {} more", items.size() - kShown));
  return join(texts, " ");
}

std::string run_text(const Run& run) {
  const auto side = [](int first, int step) {
    return step == 1 ? std::to_string(first) : fmt::format("{}+{}i", first, step);
  };
  return fmt::format("{}x({}<-{})", run.count, side(run.out, run.out_step), side(run.in, run.in_step));
}

std::string source_text(const Source& source) {
  return source.tap < 0 ? "-" : fmt::format("t{}.{}", source.tap, source.block);
}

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

std::string contraction_text(const Contraction<float>& contraction, int lanes) {
  int64_t products = 0;
  for (const auto& of_block : contraction.products) products += std::ssize(of_block);
  return fmt::format("contract {} of {}, weights {}, bias {}", counted(products, "product"),
                     counted(std::ssize(contraction.tiles) / lanes / lanes, "tile"), values_text(contraction.tiles),
                     values_text(contraction.bias));
}

std::string size_text(int blocks, int pixels) { return counted(blocks, "block") + " of " + counted(pixels, "pixel"); }

std::string ports_text(std::string_view direction, const std::vector<BoundPort>& ports) {
  std::string text;
  for (const auto& [port, buffer] : ports) {
    text += fmt::format("{} {} {}, channels on axis {}: b{}\n", direction, port.name, to_string(port.shape),
                        port.channel_axis, buffer);
  }
  return text;
}

}  // namespace

std::string print_layer(const TiledLayer& layer, int lanes) {
  const LayerOutline& outline = layer.outline;
  std::string text =
      fmt::format("layer {} ({}): {}\n", outline.name, outline.operators, size_text(outline.blocks, outline.pixels));
  for (const auto& [index, structure] : llvm::enumerate(outline.structures)) {
    text += fmt::format("  s{} = {}\n", index, print_structure(structure));
  }
  for (const auto& [index, tap] : llvm::enumerate(outline.taps)) {
    const std::string role =
        tap.structure == kNoStructure ? "" : fmt::format(" for s{}.{}", tap.structure, tap.position);
    text += fmt::format("  t{} = b{} {}{}\n", index, tap.source, list_text(tap.runs, run_text), role);
  }
  if (!layer.contraction.empty()) text += "  " + contraction_text(layer.contraction, lanes) + "\n";
  for (const Step& step : layer.steps) {
    text += "  " + std::visit([](const auto& alternative) { return step_text(alternative); }, step) + "\n";
  }
  return text;
}

std::string print_tiled(const TiledNetwork& network) {
  std::string text;
  for (const auto& [id, buffer] : llvm::enumerate(network.buffers)) {
    text += fmt::format("b{} = {}{}: {} in {}\n", id, buffer.kind == BufferKind::Constant ? "constant " : "",
                        buffer.name, counted(buffer.channels, "channel"), size_text(buffer.blocks, buffer.pixels));
  }
  text += ports_text("input", network.inputs);
  for (const TiledLayer& layer : network.layers) text += print_layer(layer, network.lanes);
  return text + ports_text("output", network.outputs);
}

}  // namespace systola
