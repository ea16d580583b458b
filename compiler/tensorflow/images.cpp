// Operations on pictures. ONNX has the channels first, so those with the channels last lie between two transposes,
// which cost nothing: the array holds channels in lanes either way.

#include <array>
#include <cmath>

#include "compiler/tensorflow/operations.h"

namespace systola::tensorflow_import {
namespace {

/// The order of a node's axes, as its `data_format` gives it.
class Format {
 public:
  Format(NodeReader& node, int rank) : node_(node), first_(axes_from(0, rank)), back_(first_) {
    if (rank < 3) refuse("its input has {} axes, too few for a picture", rank);
    if (node.choice("data_format", {"NHWC", "NDHWC", "NCHW", "NCDHW"}).starts_with("NC")) return;
    std::rotate(first_.begin() + 1, first_.end() - 1, first_.end());
    std::rotate(back_.begin() + 1, back_.begin() + 2, back_.end());
  }
  explicit Format(NodeReader& node) : Format(node, node.rank(0)) {}

  ValueId channels_first(size_t input) const { return node_.builder().transpose(node_.input(input), first_); }
  ValueId restore(ValueId x) const { return node_.builder().transpose(x, back_); }

  /// Of a list with `step` entries for each axis, one entry for each spatial axis.
  Shape spatial(const Shape& all, size_t step = 1, size_t offset = 0) const {
    Shape sizes;
    for (size_t axis = 2; axis < first_.size(); ++axis) sizes.push_back(all[first_[axis] * step + offset]);
    return sizes;
  }

  /// The same of an attribute, which must leave the batch and the channels alone.
  Shape read(std::string_view name, int64_t neutral = 1, size_t step = 1, size_t offset = 0) const {
    const Shape all = node_.sizes(name, first_.size() * step, neutral);
    if (all[offset] != neutral || all[first_[1] * step + offset] != neutral) {
      refuse("'{}' is {}, but must be {} for the batch and the channels", name, to_string(all), neutral);
    }
    return spatial(all, step, offset);
  }

  /// ONNX's attributes for the strides and the padding.
  Attributes sliding() const {
    Attributes attributes = {{"strides", read("strides")}};
    Shape pads = read("explicit_paddings", 0, 2, 0);
    std::ranges::copy(read("explicit_paddings", 0, 2, 1), std::back_inserter(pads));
    const std::string_view padding = node_.choice("padding", {"VALID", "SAME", "EXPLICIT"});
    if (padding == "SAME") attributes["auto_pad"] = std::string("SAME_UPPER");
    if (padding == "EXPLICIT") attributes["pads"] = pads;
    return attributes;
  }

 private:
  NodeReader& node_;
  std::vector<int> first_;  ///< the permutation that brings the channels first
  std::vector<int> back_;
};

/// From [spatial..., in, out] to [out, in, spatial...].
ValueId onnx_weights(NodeReader& node, ValueId filter, int rank) {
  if (node.builder().rank(filter) != rank) refuse("its filter must have {} axes, as its input has", rank);
  std::vector<int> order = axes_from(0, rank - 2);
  order.insert(order.begin(), {rank - 1, rank - 2});
  return node.builder().transpose(filter, order);
}

template <bool Depthwise>
Operand convolution(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Format format(node);
  ValueId filter = node.input(1);
  if (Shape shape = node.shape(1); Depthwise && shape.size() == 4) {
    filter = builder.reshape(filter, {shape[0], shape[1], 1, shape[2] * shape[3]});
  }
  const ValueId x = format.channels_first(0);
  const ValueId weights = onnx_weights(node, filter, node.rank(0));
  Attributes attributes = format.sliding();
  attributes["dilations"] = format.read("dilations");
  attributes["group"] = std::max<int64_t>(builder.shape(x)[1] / std::max<int64_t>(builder.shape(weights)[1], 1), 1);
  return format.restore(apply(node, "Conv", {x, weights}, attributes));
}

/// The gradient of the convolution that its attributes describe, which is how Keras writes a transposed one.
Operand convolution_gradient(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Format format(node, 4);
  const Shape result = node.constant_integers(0, "input_sizes");
  check_shape(result);
  if (result.size() != 4) refuse("'input_sizes' is {}, but must have 4 entries", to_string(result));
  const ValueId x = format.channels_first(2);
  const ValueId weights = onnx_weights(node, node.input(1), 4);
  const Attributes forward = format.sliding();
  const auto& strides = std::get<Shape>(forward.at("strides"));
  const Shape dilations = format.read("dilations");
  Shape pads = forward.contains("pads") ? std::get<Shape>(forward.at("pads")) : Shape(4);
  Shape extra(2);
  for (size_t i = 0; i < 2; ++i) {
    const int64_t span = (builder.shape(weights)[i + 2] - 1) * dilations[i] + 1;
    const int64_t surplus = (builder.shape(x)[i + 2] - 1) * strides[i] + span - format.spatial(result)[i];
    if (forward.contains("auto_pad")) pads[i] = std::max<int64_t>(surplus, 0) / 2;
    pads[i + 2] = std::max<int64_t>(surplus - pads[i], 0);
    extra[i] = std::max<int64_t>(pads[i] - surplus, 0);
  }
  const Attributes attributes = {
      {"strides", strides}, {"dilations", dilations}, {"pads", pads}, {"output_padding", extra}};
  const ValueId y = format.restore(apply(node, "ConvTranspose", {x, weights}, attributes));
  if (builder.shape(y) != result) refuse("it gives {}, not {}", to_string(builder.shape(y)), to_string(result));
  return y;
}

Operand pool(NodeReader& node, std::string_view type) {
  const Format format(node);
  Attributes attributes = format.sliding();
  attributes["kernel_shape"] = format.read("ksize");
  return format.restore(apply(node, type, {format.channels_first(0)}, attributes));
}

Operand max_pool(NodeReader& node) { return pool(node, "MaxPool"); }
Operand average_pool(NodeReader& node) { return pool(node, "AveragePool"); }

Operand bias_add(NodeReader& node) {
  const bool channels_first = node.choice("data_format", {"NHWC", "NCHW"}) == "NCHW" && node.rank(0) > 2;
  const ValueId bias = channels_first ? align(node.builder(), node.input(1), 1, node.rank(0)) : node.input(1);
  return apply(node, "Add", {node.input(0), bias});
}

/// In training mode it uses its input's own statistics, which is also how Keras writes a layer normalisation.
Operand batch_norm(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Format format(node);
  node.accept({"exponential_avg_factor"});  // for the running statistics
  const ValueId x = format.channels_first(0);
  std::vector<Operand> inputs = {x, node.input(1), node.input(2), node.input(3), node.input(4)};
  if (node.flag("is_training", true)) {
    std::vector<int> axes = axes_from(2, node.rank(0));
    axes.insert(axes.begin(), 0);
    const ValueId average = mean(builder, x, axes);
    const ValueId centred = builder.binary(BinaryFunction::Sub, x, average);
    inputs[3] = squeeze(builder, average, axes);
    inputs[4] = squeeze(builder, mean(builder, with_scalar(builder, BinaryFunction::Pow, centred, 2), axes), axes);
  }
  return format.restore(apply(node, "BatchNormalization", inputs, {{"epsilon", node.real("epsilon", 1e-4F)}}));
}

Operand local_response_norm(NodeReader& node) {
  const Format format(node);
  const int64_t size = 2 * std::clamp<int64_t>(node.integer("depth_radius", 5), -1, kMaxTensorElements) + 1;
  const Attributes attributes = {{"size", size},
                                 {"alpha", node.real("alpha", 1) * static_cast<float>(size)},
                                 {"beta", node.real("beta", 0.5F)},
                                 {"bias", node.real("bias", 1)}};
  return format.restore(apply(node, "LRN", {format.channels_first(0)}, attributes));
}

Operand shuffle_blocks(NodeReader& node, std::string_view type) {
  const Format format(node);
  return format.restore(apply(node, type, {format.channels_first(0)}, {{"blocksize", node.integer("block_size")}}));
}

Shape new_size(NodeReader& node) {
  Shape size = node.constant_integers(1, "size");
  check_shape(size);
  if (node.rank(0) != 4 || size.size() != 2 || element_count(size) == 0 || element_count(node.shape(0)) == 0) {
    refuse("pictures {} cannot be resized to {}", to_string(node.shape(0)), to_string(size));
  }
  return size;
}

/// In float32 and in TensorFlow's order, since one rounding more or less moves a neighbour by a whole pixel.
Operand resize_nearest(NodeReader& node) {
  const Shape size = new_size(node);
  const bool corners = node.flag("align_corners");
  const float shift = node.flag("half_pixel_centers") ? 0.5F : 0;
  ValueId x = node.input(0);
  for (const int axis : {1, 2}) {
    const int64_t from = node.shape(0)[axis];
    const int64_t to = size[axis - 1];
    const int64_t ends = corners && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
    x = take(node.builder(), x, axis, to, [&](int64_t i) {
      const float position = (static_cast<float>(i) + shift) * scale;
      return std::min(static_cast<int64_t>(corners ? std::round(position) : position), from - 1);
    });
  }
  return x;
}

Operand interpolate(NodeReader& node, const std::string& mode) {
  const bool corners = node.flag("align_corners");
  const bool centres = node.flag("half_pixel_centers");
  const std::string coordinates = corners ? "align_corners" : centres ? "half_pixel" : "asymmetric";
  const Attributes attributes = {{"mode", mode},
                                 {"axes", Shape{1, 2}},
                                 {"coordinate_transformation_mode", coordinates},
                                 {"cubic_coeff_a", centres ? -0.5F : -0.75F},
                                 {"exclude_outside", int64_t{centres && mode == "cubic"}}};
  const ValueId x = node.builder().cast(node.input(0), ElementType::Float32);
  return apply(node, "Resize", {x, Operand{}, Operand{}, list_constant(node, new_size(node))}, attributes);
}

}  // namespace

std::span<const Conversion> image_conversions() {
  static constexpr auto table = std::to_array<Conversion>({
      {"AvgPool", average_pool},
      {"AvgPool3D", average_pool},
      {"BiasAdd", bias_add},
      {"Conv2D", convolution<false>},
      {"Conv2DBackpropInput", convolution_gradient},
      {"Conv3D", convolution<false>},
      {"DepthToSpace", [](NodeReader& node) { return shuffle_blocks(node, "DepthToSpace"); }},
      {"DepthwiseConv2dNative", convolution<true>},
      {"FusedBatchNorm", batch_norm},
      {"FusedBatchNormV2", batch_norm},
      {"FusedBatchNormV3", batch_norm},
      {"LRN", local_response_norm},
      {"MaxPool", max_pool},
      {"MaxPool3D", max_pool},
      {"ResizeBicubic", [](NodeReader& node) { return interpolate(node, "cubic"); }},
      {"ResizeBilinear", [](NodeReader& node) { return interpolate(node, "linear"); }},
      {"ResizeNearestNeighbor", resize_nearest},
      {"SpaceToDepth", [](NodeReader& node) { return shuffle_blocks(node, "SpaceToDepth"); }},
  });
  return table;
}

}  // namespace systola::tensorflow_import
