// Operators that rearrange a tensor and keep every element.

#include <array>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

Operand reshape(NodeReader& node) {
  const Shape from = node.shape(0);
  const std::optional<Shape> given = node.integers("shape", 1);
  if (!given) refuse("it has no shape");
  Shape shape = *given;
  if (!node.flag("allowzero")) {
    for (size_t axis = 0; axis < shape.size() && axis < from.size(); ++axis) {
      if (shape[axis] == 0) shape[axis] = from[axis];
    }
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    const int64_t rest = element_count(shape);
    if (rest == 0 || element_count(from) % rest != 0) {
      refuse("the {} elements of {} cannot take the shape {}", element_count(from), to_string(from), to_string(*given));
    }
    *open = element_count(from) / rest;
  }
  return node.builder().reshape(node.input(0), shape);
}

Operand flatten(NodeReader& node) {
  const Shape shape = node.shape(0);
  const int rank = node.rank(0);
  const int axis = node.integer("axis", 1) == rank ? rank : node.axis("axis", 1, rank);
  const auto cut = shape.begin() + axis;
  return node.builder().reshape(node.input(0),
                                {element_count({shape.begin(), cut}), element_count({cut, shape.end()})});
}

Operand squeeze_axes(NodeReader& node) {
  const Shape shape = node.shape(0);
  std::optional<Shape> given = node.integers("axes", 1);
  if (given && given->empty()) given.reset();
  std::vector<int> axes = resolve_axes(given, node.rank(0));
  if (!given) std::erase_if(axes, [&](int axis) { return shape[axis] != 1; });
  return squeeze(node.builder(), node.input(0), axes);
}

Operand unsqueeze_axes(NodeReader& node) {
  const std::optional<Shape> given = node.integers("axes", 1);
  if (!given) refuse("it has no axes");
  Shape shape = node.shape(0);
  check_shape(Shape(shape.size() + given->size(), 1));
  std::vector<int> axes = resolve_axes(given, static_cast<int>(shape.size() + given->size()));
  std::ranges::sort(axes);
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return node.builder().reshape(node.input(0), shape);
}

Operand transpose(NodeReader& node) {
  const std::optional<Shape> given = node.integers("perm");
  std::vector<int> order = resolve_axes(given, node.rank(0));
  if (!given) std::ranges::reverse(order);
  return node.builder().transpose(node.input(0), order);
}

Shape image_shape(NodeReader& node) {
  if (node.rank(0) != 4) refuse("its input must have 4 axes, not the shape {}", to_string(node.shape(0)));
  return node.shape(0);
}

ValueId shuffle(NodeReader& node, const Shape& split, const std::vector<int>& order, const Shape& merged) {
  GraphBuilder& builder = node.builder();
  return builder.reshape(builder.transpose(builder.reshape(node.input(0), split), order), merged);
}

Operand depth_to_space(NodeReader& node) {
  const Shape shape = image_shape(node);
  const int64_t block = node.count("blocksize");
  if (shape[1] % (block * block) != 0) refuse("{} channels do not fill blocks of {} by {}", shape[1], block, block);
  const int64_t depth = shape[1] / (block * block);
  const Shape result = {shape[0], depth, shape[2] * block, shape[3] * block};
  if (node.choice("mode", {"DCR", "CRD"}) == "DCR") {
    return shuffle(node, {shape[0], block, block, depth, shape[2], shape[3]}, {0, 3, 4, 1, 5, 2}, result);
  }
  return shuffle(node, {shape[0], depth, block, block, shape[2], shape[3]}, {0, 1, 4, 2, 5, 3}, result);
}

Operand space_to_depth(NodeReader& node) {
  const Shape shape = image_shape(node);
  const int64_t block = node.count("blocksize");
  if (shape[2] % block != 0 || shape[3] % block != 0 || element_count(shape) == 0) {
    refuse("an image of {} by {} does not divide into blocks of {}", shape[2], shape[3], block);
  }
  const int64_t height = shape[2] / block;
  const int64_t width = shape[3] / block;
  const bool depth_last = node.choice("mode", {"DCR", "CRD"}) == "DCR";
  return shuffle(node, {shape[0], shape[1], height, block, width, block},
                 depth_last ? std::vector{0, 3, 5, 1, 2, 4} : std::vector{0, 1, 3, 5, 2, 4},
                 {shape[0], shape[1] * block * block, height, width});
}

}  // namespace

std::span<const Operator> layout_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"DepthToSpace", depth_to_space, Place::Array},
      {"Flatten", flatten, Place::Array},
      {"Identity", [](NodeReader& node) { return node.operand(0); }, Place::Compiler},
      {"Reshape", reshape, Place::Array},
      {"SpaceToDepth", space_to_depth, Place::Array},
      {"Squeeze", squeeze_axes, Place::Array},
      {"Transpose", transpose, Place::Array},
      {"Unsqueeze", unsqueeze_axes, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
