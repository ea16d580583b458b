// Operators that read a picture between its pixels, at positions that the model computes.

#include <array>

#include "compiler/onnx/operators/compose.h"
#include "compiler/onnx/operators/sliding.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

Operand grid_sample(NodeReader& node) {
  op::GridSample sample{.align_corners = node.flag("align_corners")};
  const std::string_view mode = node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  if (mode == "nearest") sample.interpolation = op::Interpolation::Nearest;
  if (mode.ends_with("cubic")) sample.interpolation = op::Interpolation::Cubic;
  const std::string_view padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == "border") sample.outside = op::Outside::Border;
  if (padding == "reflection") sample.outside = op::Outside::Reflection;
  return node.builder().add(sample, {node.input(0), node.input(1)});
}

Operand roi_align(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const bool half_pixel = node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                                            {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const op::RoiAlign align{node.choice("mode", {"avg", "max"}) == "avg", half_pixel, node.integer("sampling_ratio", 0)};
  const TensorType stated{
      "", ElementType::Float32, {1, 1, node.count("output_height", 1), node.count("output_width", 1)}};
  const ValueId boxes = scaled(builder, node.input(1), node.real("spatial_scale", 1));
  return builder.add(align, {node.input(0), boxes, node.input(2)}, stated);
}

/// A constant with a row for each coordinate and then a row of ones, and a column for each point, times theta.
Operand affine_grid(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape size = node.constant_integers(1, "size");
  check_shape(size);
  const auto axes = static_cast<int>(spatial_rank(size));
  if (node.shape(0) != Shape{size[0], axes, axes + 1}) {
    refuse("theta {} does not suit the size {}", to_string(node.shape(0)), to_string(size));
  }
  Shape grid(size.begin() + 2, size.end());
  const bool corners = node.flag("align_corners");
  std::vector<ValueId> rows;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const auto length = static_cast<double>(grid[axis]);
    const double step = 2 / (corners ? std::max(length - 1, 1.0) : length);
    const ValueId offsets = scaled(builder, as_real(builder, positions(builder, grid[axis], axis, axes)), step);
    rows.push_back(expand(builder, with_scalar(builder, Add, offsets, corners ? -1 : step / 2 - 1), grid));
  }
  rows.push_back(expand(builder, builder.constant({}, {1}), grid));
  const ValueId points = builder.reshape(stack(builder, rows, 0), {axes + 1, element_count(grid)});
  const ValueId moved = move_axis(builder, multiply_matrices(builder, node.input(0), points), 1, 2);
  grid.insert(grid.begin(), size[0]);
  grid.push_back(axes);
  return builder.reshape(moved, grid);
}

/// Where each tap of a kernel lies at each output pixel, as [1, taps, axes, pixels]. Gives the output's sizes too.
ValueId tap_positions(GraphBuilder& builder, const std::vector<SlidingAxis>& axes, Shape& output) {
  Shape all;
  for (const SlidingAxis& axis : axes) {
    all.push_back(axis.kernel);
    output.push_back((axis.size + axis.pad_before + axis.pad_after - axis.span()) / axis.stride + 1);
  }
  check_shape(output);
  const Shape flat = {1, element_count(all), element_count(output)};
  all.insert(all.end(), output.begin(), output.end());
  const auto count = static_cast<int>(axes.size());
  std::vector<ValueId> coordinates;
  for (int i = 0; i < count; ++i) {
    const ValueId tap =
        scaled(builder, positions(builder, all[i], i, 2 * count), static_cast<double>(axes[i].dilation));
    const ValueId start =
        scaled(builder, positions(builder, output[i], count + i, 2 * count), static_cast<double>(axes[i].stride));
    const ValueId position =
        with_scalar(builder, Sub, builder.binary(Add, tap, start), static_cast<double>(axes[i].pad_before));
    coordinates.push_back(builder.reshape(expand(builder, position, all), flat));
  }
  return as_real(builder, stack(builder, coordinates, 2));
}

/// The host samples the picture for each tap of the kernel, and a 1x1 convolution on the array then weighs the samples.
Operand deformable_conv(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape x = node.shape(0);
  const Shape weights = node.shape(1);
  const int64_t groups = node.count("offset_group", 1);
  if (x.size() != 4 || weights.size() != 4 || x[1] % groups != 0) {
    refuse("the input {} and the weights {} must have 4 axes, and {} groups of offsets must divide the channels",
           to_string(x), to_string(weights), groups);
  }
  const Shape kernel = {weights[2], weights[3]};
  if (node.integers("kernel_shape").value_or(kernel) != kernel)
    refuse("'kernel_shape' does not suit the weights {}", to_string(weights));
  Shape output;
  const ValueId regular = tap_positions(builder, read_sliding(node, x, kernel, false), output);
  const int64_t pictures = x[0] * groups;
  const int64_t taps = element_count(kernel);
  const int64_t pixels = element_count(output);

  const ValueId moved = builder.binary(Add, builder.reshape(node.input(2), {pictures, taps, 2, pixels}), regular);
  // GridSample names the last axis first, and counts from -1 to 1 between the picture's edges.
  const ValueId centres = with_scalar(builder, Add, slice(builder, move_axis(builder, moved, 2, 3), 3, 1, 2, -1), 0.5);
  const ValueId steps = builder.constant({2}, {2 / static_cast<float>(x[3]), 2 / static_cast<float>(x[2])});
  const ValueId grid = with_scalar(builder, Sub, builder.binary(Mul, centres, steps), 1);
  ValueId samples =
      builder.add(op::GridSample{}, {builder.reshape(node.input(0), {pictures, x[1] / groups, x[2], x[3]}), grid});
  if (node.has_input(4))
    samples = builder.binary(Mul, samples, builder.reshape(node.input(4), {pictures, 1, taps, pixels}));

  std::vector<ValueId> inputs = {builder.reshape(samples, {x[0], x[1] * taps, output[0], output[1]}),
                                 builder.reshape(node.input(1), {weights[0], weights[1] * taps, 1, 1})};
  if (node.has_input(3)) inputs.push_back(node.input(3));
  return builder.conv({false, node.count("group", 1), {}, {}, {}}, std::move(inputs));
}

}  // namespace

std::span<const Operator> sampling_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"AffineGrid", affine_grid, Place::Array},
      {"DeformConv", deformable_conv, Place::Array, "two spatial axes; the host samples the input"},
      {"GridSample", grid_sample, Place::Host},
      {"RoiAlign", roi_align, Place::Host},
      {"com.microsoft.GridSample", grid_sample, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
