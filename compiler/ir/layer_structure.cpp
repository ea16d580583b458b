#include "compiler/ir/layer_structure.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include <array>
#include <string_view>

#include "support/text.h"

namespace systola {
namespace {

std::string axis_text(const ConvAxis& axis) {
  std::vector<std::string> notes;
  if (axis.transposed) notes.emplace_back("transposed");
  if (axis.kernel != 1) notes.push_back(fmt::format("kernel {}", axis.kernel));
  if (axis.stride != 1) notes.push_back(fmt::format("stride {}", axis.stride));
  if (axis.dilation != 1) notes.push_back(fmt::format("dilation {}", axis.dilation));
  if (axis.pad != 0) notes.push_back(fmt::format("pad {}", axis.pad));
  std::string text = std::to_string(axis.in_size);
  if (axis.out_size != axis.in_size) text += fmt::format("->{}", axis.out_size);
  return notes.empty() ? text : fmt::format("{} ({})", text, join(notes, ", "));
}

}  // namespace

StructureKind kind_of_groups(int64_t groups, int64_t group_inputs) {
  if (groups == 1) return StructureKind::Dense;
  return group_inputs == 1 ? StructureKind::Depthwise : StructureKind::Grouped;
}

bool is_pooling(StructureKind kind) {
  return llvm::is_contained({StructureKind::SumPool, StructureKind::MaxPool, StructureKind::MinPool}, kind);
}

std::vector<std::vector<Weight>> compact_weights(const TiledLayer& layer, int structure, int lanes) {
  std::vector<std::vector<Weight>> weights(int64_t{layer.outline.blocks} * lanes);
  for (const auto& block : llvm::enumerate(layer.contraction.products)) {
    for (const auto& [source, tile] : block.value()) {
      if (layer.outline.taps[source.tap].structure != structure) continue;
      const float* next = &layer.contraction.tiles[int64_t{tile} * lanes * lanes];
      for (int in = 0; in < lanes; ++in) {
        for (int out = 0; out < lanes; ++out, ++next) {
          if (*next != 0)
            weights[block.index() * lanes + out].push_back({source.tap, source.block * lanes + in, *next});
        }
      }
    }
  }
  const Structure& shape = layer.outline.structures[structure];
  weights.resize(shape.groups * shape.group_outputs);
  return weights;
}

std::string print_structure(const Structure& structure) {
  constexpr std::array<std::string_view, 7> kNames{"dense",       "grouped",     "depthwise",  "copy",
                                                   "sum pooling", "max pooling", "min pooling"};
  std::string text = fmt::format("{}, {} of {} to {}", kNames.at(static_cast<size_t>(structure.kind)),
                                 counted(structure.groups, "group"), structure.group_inputs, structure.group_outputs);
  for (const auto& axis : llvm::enumerate(structure.axes)) {
    text += (axis.index() == 0 ? ", over " : " by ") + axis_text(axis.value());
  }
  return structure.reads_in_order ? text : text + ", gathered";
}

}  // namespace systola
