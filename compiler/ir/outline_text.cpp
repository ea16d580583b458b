#include "compiler/ir/outline_text.h"

#include <llvm/ADT/STLExtras.h>

#include "compiler/ir/layer_structure.h"

namespace systola {
namespace {

std::string run_text(const Run& run) {
  const auto side = [](int first, int step) {
    return step == 1 ? std::to_string(first) : fmt::format("{}+{}i", first, step);
  };
  return fmt::format("{}x({}<-{})", run.count, side(run.out, run.out_step), side(run.in, run.in_step));
}

std::string size_text(int blocks, int pixels) { return counted(blocks, "block") + " of " + counted(pixels, "pixel"); }

}  // namespace

std::string values_text(const LaneValues& values) {
  if (values.empty()) return "none";
  const auto [low, high] = std::ranges::minmax(values);
  return low == high ? fmt::format("{:.4g}", low) : fmt::format("{:.4g}..{:.4g}", low, high);
}

std::string source_text(const Source& source) {
  return source.tap < 0 ? "-" : fmt::format("t{}.{}", source.tap, source.block);
}

std::string tile_text(const ComputedTile& tile) {
  return fmt::format("b{}.{}[{}+{}]", tile.buffer, tile.block, tile.first_pixel, tile.columns);
}

std::string outline_text(std::string_view noun, const LayerOutline& outline) {
  std::string text =
      fmt::format("{} {} ({}): {}\n", noun, outline.name, outline.operators, size_text(outline.blocks, outline.pixels));
  for (const auto& [index, structure] : llvm::enumerate(outline.structures)) {
    text += fmt::format("  s{} = {}\n", index, print_structure(structure));
  }
  for (const auto& [index, tap] : llvm::enumerate(outline.taps)) {
    const std::string role =
        tap.structure == kNoStructure ? "" : fmt::format(" for s{}.{}", tap.structure, tap.position);
    text += fmt::format("  t{} = b{} {}{}\n", index, tap.source, list_text(tap.runs, run_text), role);
  }
  return text;
}

std::string buffer_text(size_t id, const Buffer& buffer, int channels) {
  return fmt::format("b{} = {}{}: {} in {}", id, buffer.kind == BufferKind::Constant ? "constant " : "", buffer.name,
                     counted(channels, "channel"), size_text(buffer.blocks, buffer.pixels));
}

std::string ports_text(std::string_view direction, const std::vector<BoundPort>& ports) {
  std::string text;
  for (const auto& [port, buffer] : ports) {
    text += fmt::format("{} {} {}, channels on axis {}: b{}\n", direction, port.name, to_string(port.shape),
                        port.channel_axis, buffer);
  }
  return text;
}

}  // namespace systola
