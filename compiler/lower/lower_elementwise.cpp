#include <algorithm>
#include <limits>
#include <optional>

#include "compiler/ir/geometry/reductions.h"
#include "compiler/lower/lower_operation.h"
#include "graph/functions.h"
#include "support/error.h"

namespace systola {
namespace {

using op::BinaryFunction;
using step::Combiner;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The layout that the largest computed input has already, as far as broadcasting allows.
Layout choose_layout(NetworkBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph();
  const Shape& shape = graph.shape(node.result);
  const auto count = [&](ValueId id) { return element_count(graph.shape(id)); };
  const ValueId largest =
      std::ranges::max(node.inputs, {}, [&](ValueId id) { return graph.constant(id) != nullptr ? 0 : count(id); });
  const View& view = builder.view(largest);
  const bool broadcasts =
      std::ranges::any_of(node.inputs, [&](ValueId id) { return count(id) != 1 && count(id) != count(node.result); });
  if (view.is_plain() && count(largest) == count(node.result)) {
    // A group norm broadcasts along an axis that holds both channels and pixels.
    const bool splits_axes = builder.target().has(Capability::ComputedWeights) && split_at_channels(view.layout, shape);
    if (!broadcasts || follows_axes(view.layout, shape) || splits_axes) return view.layout;
  }
  const int axis = builder.natural_axis(view);
  return layout_along(shape, axis == kNoAxis ? axis : axis + static_cast<int>(shape.size() - view.shape.size()));
}

/// Writes a layer of steps for a node's result.
class StepWriter {
 public:
  StepWriter(NetworkBuilder& builder, const Shape& shape, const Layout& layout)
      : builder_(builder), layer_(builder.start_layer(shape, layout)) {}
  StepWriter(NetworkBuilder& builder, const Node& node)
      : StepWriter(builder, builder.graph().shape(node.result), choose_layout(builder, node)) {}

  void add(Step step) { layer_.steps.push_back(std::move(step)); }

  void combine(Combiner combiner, const View& view, float scale = 1) {
    const TableOperand operand = builder_.aligned_operand(view, layer_.shape, layer_.layout);
    builder_.combine(layer_, combiner, operand, identity_pairs(layer_.layout.pixels), scale);
  }

  View constant(const Tensor& tensor) { return builder_.add_constant(tensor, layer_.shape, layer_.layout); }

  View view(ValueId id) {
    const Tensor* tensor = builder_.graph().constant(id);
    return tensor != nullptr ? constant(*tensor) : builder_.view(id);
  }

  LaneValues all(float value) const { return builder_.lane_values(layer_, {}, value); }

  /// Zero for the lanes past the last channel, so that a port's unused lanes stay zero.
  LaneValues offsets(LaneValues values) const {
    std::fill(values.begin() + layer_.layout.channels, values.end(), 0);
    return values;
  }

  /// Nothing if the constant varies from pixel to pixel.
  std::optional<LaneValues> per_lane(const Tensor& tensor) const {
    Offsets offsets = broadcast_offsets(layer_.layout, layer_.shape, tensor.shape);
    std::erase(offsets.pixel_offsets, 0);
    std::vector<float> channels;
    for (const int64_t offset : offsets.channel_offsets) {
      channels.push_back(tensor.floats[offset]);
      const auto differs = [&](int64_t pixel) { return tensor.floats[offset + pixel] != channels.back(); };
      if (std::ranges::any_of(offsets.pixel_offsets, differs)) return std::nullopt;
    }
    return builder_.lane_values(layer_, channels, channels.back());
  }

  View finish() { return builder_.finish_layer(std::move(layer_)); }

 private:
  NetworkBuilder& builder_;
  DraftLayer layer_;
};

Combiner combiner_of(BinaryFunction function) {
  switch (function) {
    case BinaryFunction::Add:
    case BinaryFunction::Sub: return Combiner::Add;
    case BinaryFunction::Mul:
    case BinaryFunction::Div: return Combiner::Multiply;
    case BinaryFunction::Min: return Combiner::Min;
    case BinaryFunction::Max: return Combiner::Max;
    default: bug("binary function {} does not run on the array", static_cast<int>(function));
  }
}

void combine_constant(StepWriter& writer, Combiner combiner, const Tensor& constant) {
  const std::optional<LaneValues> values = writer.per_lane(constant);
  if (!values) return writer.combine(combiner, writer.constant(constant));
  switch (combiner) {
    case Combiner::Add: return writer.add(step::Affine{writer.all(1), writer.offsets(*values)});
    case Combiner::Multiply: return writer.add(step::Affine{*values, writer.all(0)});
    case Combiner::Min: return writer.add(step::Clamp{writer.all(-kInfinity), *values});
    default: return writer.add(step::Clamp{*values, writer.all(kInfinity)});
  }
}

/// The right operand of an Add in place of a Sub, or of a Mul in place of a Div.
Tensor inverted(Tensor constant, BinaryFunction function) {
  for (float& value : constant.floats) {
    if (function == BinaryFunction::Sub) value = -value;
    if (function == BinaryFunction::Div) value = 1 / value;
  }
  return constant;
}

View lower_prelu(NetworkBuilder& builder, const Node& node) {
  StepWriter writer(builder, node);
  const View x = writer.view(node.inputs[0]);
  writer.combine(Combiner::Assign, x);
  const Tensor* constant = builder.graph().constant(node.inputs[1]);
  if (const auto slopes = constant != nullptr ? writer.per_lane(*constant) : std::nullopt) {
    writer.add(step::Slope{*slopes});
    return writer.finish();
  }
  // A slope for each pixel takes two layers: max(x, 0) + min(x, 0) * slope.
  StepWriter negative(builder, node);
  negative.combine(Combiner::Assign, x);
  negative.add(step::Clamp{writer.all(-kInfinity), writer.all(0)});
  negative.combine(Combiner::Multiply, writer.view(node.inputs[1]));
  writer.add(step::Clamp{writer.all(0), writer.all(kInfinity)});
  writer.combine(Combiner::Add, negative.finish());
  return writer.finish();
}

/// How many pixels should share a vector for a curve. Without a drain, SIMD spends tens of cycles a vector on one,
/// however few lanes are in use, and one on a copy.
int64_t pixels_to_a_vector(const Layout& layout, const op::Unary& unary, const Target& target) {
  if (kind_of(unary.function) != UnaryKind::Smooth || target.has(Capability::Drain)) return 1;
  int64_t count = 1;
  while (2 * count * layout.channels <= target.array_size && layout.pixels % (2 * count) == 0 &&
         layout.pixels / (2 * count) > target.array_size) {
    count *= 2;
  }
  return count;
}

/// Applies a curve to vectors that hold `count` neighbouring pixels each.
View lower_packed_curve(NetworkBuilder& builder, const View& input, const Layout& layout, int64_t count,
                        const op::Unary& curve) {
  const op::Transpose swap{{0, 2, 1}};
  const Shape channels_first{layout.pixels / layout.channel_stride, layout.channels, layout.channel_stride};
  const Shape channels_last{channels_first[0], channels_first[2], channels_first[1]};
  const View by_pixel = transpose_view(reshape_view(input, channels_first), swap, channels_last);
  StepWriter writer(builder, channels_last, {layout.pixels / count, layout.channels * count, 1});
  writer.combine(Combiner::Assign, by_pixel);
  writer.add(step::Curve{curve});
  // Later layers want the tensor as it came, and would each have to gather it.
  const View result = reshape_view(transpose_view(writer.finish(), swap, channels_first), input.shape);
  return builder.copy(make_operand(result, input.shape, layout), input.shape, layout);
}

}  // namespace

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Unary& unary) {
  const Layout layout = choose_layout(builder, node);
  if (const int64_t count = pixels_to_a_vector(layout, unary, builder.target()); count > 1) {
    return lower_packed_curve(builder, builder.view(node.inputs[0]), layout, count, unary);
  }
  StepWriter writer(builder, node);
  writer.combine(Combiner::Assign, writer.view(node.inputs[0]));
  switch (unary.function) {
    case op::UnaryFunction::Clip: writer.add(step::Clamp{writer.all(unary.alpha), writer.all(unary.beta)}); break;
    case op::UnaryFunction::LeakyRelu: writer.add(step::Slope{writer.all(unary.alpha)}); break;
    case op::UnaryFunction::Abs: writer.add(step::Slope{writer.all(-1)}); break;
    case op::UnaryFunction::HardSigmoid:
      writer.add(step::Affine{writer.all(unary.alpha), writer.offsets(writer.all(unary.beta))});
      writer.add(step::Clamp{writer.all(0), writer.all(1)});
      break;
    default: writer.add(step::Curve{unary});
  }
  return writer.finish();
}

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Binary& binary) {
  if (binary.function == BinaryFunction::PRelu) return lower_prelu(builder, node);
  const Combiner combiner = combiner_of(binary.function);
  const float right_sign = binary.function == BinaryFunction::Sub ? -1 : 1;
  StepWriter writer(builder, node);
  if (const Tensor* right = builder.graph().constant(node.inputs[1])) {
    writer.combine(Combiner::Assign, writer.view(node.inputs[0]));
    combine_constant(writer, combiner, inverted(*right, binary.function));
  } else if (binary.function == BinaryFunction::Div) {
    const Node divisor{.inputs = {node.inputs[1]}, .result = node.inputs[1]};
    writer.combine(Combiner::Assign, lower_operation(builder, divisor, op::Unary{op::UnaryFunction::Reciprocal}));
    if (const Tensor* dividend = builder.graph().constant(node.inputs[0])) {
      combine_constant(writer, combiner, *dividend);
    } else {
      writer.combine(combiner, writer.view(node.inputs[0]));
    }
  } else if (const Tensor* left = builder.graph().constant(node.inputs[0])) {
    writer.combine(Combiner::Assign, writer.view(node.inputs[1]), right_sign);
    combine_constant(writer, combiner, *left);
  } else {
    writer.combine(Combiner::Assign, writer.view(node.inputs[0]));
    writer.combine(combiner, writer.view(node.inputs[1]), right_sign);
  }
  return writer.finish();
}

}  // namespace systola
