#include "compiler/ir/layer_kind.h"

#include <vector>

#include "support/text.h"

namespace systola {
namespace {

/// The first axis is the batch.
std::string kernel_size(const Structure& structure) {
  std::vector<std::string> sizes;
  for (size_t axis = 1; axis < structure.axes.size(); ++axis)
    sizes.push_back(std::to_string(structure.axes[axis].kernel));
  return join(sizes, "x");
}

}  // namespace

std::string layer_kind(const LayerOutline& outline) {
  if (outline.structures.empty()) return outline.macs > 0 ? "matrix product" : "element-wise";
  const Structure& structure = outline.structures.front();
  const bool slides = structure.axes.size() > 1;
  switch (structure.kind) {
    case StructureKind::Dense:
      if (outline.pixels == 1) return "matrix by vector";
      return slides ? "convolution " + kernel_size(structure) : "matrix product";
    case StructureKind::Grouped: return slides ? "grouped " + kernel_size(structure) : "matrix product";
    case StructureKind::Depthwise: return slides ? "depthwise " + kernel_size(structure) : "element-wise";
    case StructureKind::Copy: return "copy";
    default: return "pooling";
  }
}

}  // namespace systola
