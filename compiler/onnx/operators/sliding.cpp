#include "compiler/onnx/operators/sliding.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "graph/shapes.h"
#include "support/error.h"
#include "support/integers.h"

namespace systola::onnx_import {
namespace {

/// The odd element goes to the end for SAME_UPPER, and otherwise to the start.
void share_padding(SlidingAxis& axis, int64_t total, std::string_view auto_pad) {
  total = std::max<int64_t>(total, 0);
  axis.pad_before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
}

void pad_transposed(NodeReader& node, std::string_view auto_pad, std::vector<SlidingAxis>& axes) {
  const Shape extra = node.sizes("output_padding", axes.size(), 0);
  // Some exporters put the batch and the channels in front.
  const size_t given = node.integers("output_shape").value_or(Shape{}).size();
  const Shape wanted = node.sizes("output_shape", given == axes.size() + 2 ? given : axes.size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    SlidingAxis& axis = axes[i];
    const int64_t full = (axis.size - 1) * axis.stride + axis.span() + extra[i];
    if (given > 0) {
      const int64_t size = wanted[wanted.size() - axes.size() + i];
      share_padding(axis, full - size, auto_pad);
      axis.pad_after = full - size - axis.pad_before;
    } else if (auto_pad.starts_with("SAME")) {
      share_padding(axis, full - axis.size * axis.stride, auto_pad);
    }
    axis.pad_after -= extra[i];
  }
}

}  // namespace

size_t spatial_rank(const Shape& shape) {
  if (shape.size() < 3) refuse("{} must have a batch, channels and at least one more axis", to_string(shape));
  return shape.size() - 2;
}

std::vector<SlidingAxis> read_sliding(NodeReader& node, const Shape& input, const Shape& kernel, bool transposed) {
  const size_t rank = spatial_rank(input);
  if (kernel.size() != rank || element_count(input) == 0 || llvm::is_contained(kernel, 0)) {
    refuse("the kernel {} does not suit the input {}", to_string(kernel), to_string(input));
  }
  const Shape strides = node.sizes("strides", rank, 1);
  const Shape dilations = node.sizes("dilations", rank, 1);
  const Shape pads = node.sizes("pads", 2 * rank, 0);
  const std::string_view auto_pad = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});

  std::vector<SlidingAxis> axes;
  Shape used(2 * rank);
  for (size_t i = 0; i < rank; ++i) {
    SlidingAxis axis{input[i + 2], kernel[i], strides[i], dilations[i], pads[i], pads[i + rank]};
    if (axis.span() >= kMaxTensorElements) refuse("the dilated kernel spans {} elements, too many", axis.span());
    if (auto_pad != "NOTSET") {
      const int64_t reach = transposed ? axis.size - axis.stride : (ceil_div(axis.size, axis.stride) - 1) * axis.stride;
      share_padding(axis, auto_pad == "VALID" ? 0 : reach + axis.span() - axis.size, auto_pad);
    }
    used[i] = axis.pad_before;
    used[i + rank] = axis.pad_after;
    axes.push_back(axis);
  }
  if (used != pads && pads != Shape(2 * rank)) {
    refuse("'pads' is {}, but 'auto_pad' {} means {}; set only one", to_string(pads), auto_pad, to_string(used));
  }
  if (transposed) pad_transposed(node, auto_pad, axes);
  return axes;
}

}  // namespace systola::onnx_import
