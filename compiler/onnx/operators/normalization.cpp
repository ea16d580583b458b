// Normalisation. With stored statistics it is a Mul and an Add; with the input's own it needs the host's square root.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

ValueId root_of_sum(GraphBuilder& builder, ValueId variance, float epsilon) {
  return builder.unary(UnaryFunction::Sqrt, with_scalar(builder, BinaryFunction::Add, variance, epsilon));
}

ValueId square(GraphBuilder& builder, ValueId x) { return with_scalar(builder, BinaryFunction::Pow, x, 2); }

/// An input with one number for each channel, shaped to broadcast against the first.
ValueId per_channel(NodeReader& node, size_t index, bool also_per_pixel = false) {
  const Shape x = node.shape(0);
  const Shape given = node.shape(index);
  if (x.size() < 2) refuse("its input {} has no channels", to_string(x));
  if (given != Shape{x[1]} && !(also_per_pixel && given == Shape(x.begin() + 1, x.end()))) {
    refuse("its input {} has shape {}, but there are {} channels", index, to_string(given), x[1]);
  }
  return align(node.builder(), node.input(index), 1, node.rank(0));
}

ValueId scale_and_shift(GraphBuilder& builder, ValueId x, ValueId scale, ValueId offset) {
  return builder.binary(BinaryFunction::Add, builder.binary(BinaryFunction::Mul, x, scale), offset);
}

struct Standardized {
  ValueId value = 0;
  ValueId mean = 0;
  ValueId deviation = 0;
};

Standardized standardize(GraphBuilder& builder, ValueId x, const std::vector<int>& axes, float epsilon) {
  const ValueId average = mean(builder, x, axes);
  const ValueId centred = builder.binary(BinaryFunction::Sub, x, average);
  const ValueId deviation = root_of_sum(builder, mean(builder, square(builder, centred), axes), epsilon);
  return {builder.binary(BinaryFunction::Div, centred, deviation), average, deviation};
}

/// Weight standardisation is exported as a BatchNormalization in training mode, which uses its input's own statistics.
ValueId standardize_weights(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId scale = per_channel(node, 1);
  for (const size_t running : {3, 4}) node.input(running);
  std::vector<int> axes = axes_from(2, node.rank(0));
  axes.push_back(0);
  const ValueId x = standardize(builder, node.input(0), axes, node.real("epsilon", 1e-5F)).value;
  return scale_and_shift(builder, x, scale, per_channel(node, 2));
}

Operand batch_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const bool training =
      node.opset() < 7 ? !node.flag("is_test") : node.flag("training_mode") || node.output_count() > 1;
  node.accept({"momentum"});  // for the running statistics
  const bool per_pixel = !node.flag("spatial", true);
  if (training && builder.graph().constant(node.input(0)) != nullptr && !per_pixel) return standardize_weights(node);
  if (training) refuse("it is in training mode; export the model in evaluation mode");
  const auto parameter = [&](size_t index) { return per_channel(node, index, per_pixel); };
  const ValueId deviation = root_of_sum(builder, parameter(4), node.real("epsilon", 1e-5F));
  const ValueId scale = builder.binary(BinaryFunction::Div, parameter(1), deviation);
  const ValueId scaled_mean = builder.binary(BinaryFunction::Mul, parameter(3), scale);
  return scale_and_shift(builder, node.input(0), scale, builder.binary(BinaryFunction::Sub, parameter(2), scaled_mean));
}

float read_epsilon(NodeReader& node) {
  node.accept({"stash_type"});  // the precision of the statistics, which is float32 here for every type
  return node.real("epsilon", 1e-5F);
}

Operand instance_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId scale = per_channel(node, 1);
  const ValueId x = standardize(builder, node.input(0), axes_from(2, node.rank(0)), node.real("epsilon", 1e-5F)).value;
  return scale_and_shift(builder, x, scale, per_channel(node, 2));
}

Operand group_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape shape = node.shape(0);
  const int64_t groups = node.count("num_groups");
  if (shape.size() < 2 || shape[1] % groups != 0) refuse("{} does not divide into {} groups", to_string(shape), groups);
  const int64_t members = element_count({shape.begin() + 1, shape.end()}) / groups;
  const ValueId grouped = builder.reshape(node.input(0), {shape[0], groups, members});
  const ValueId x = standardize(builder, grouped, {2}, read_epsilon(node)).value;
  if (node.opset() >= 21) {
    const ValueId scale = per_channel(node, 1);
    return scale_and_shift(builder, builder.reshape(x, shape), scale, per_channel(node, 2));
  }
  // Before opset 21 the scale and the bias are for each group.
  const ValueId scale = builder.reshape(node.input(1), {groups, 1});
  return builder.reshape(scale_and_shift(builder, x, scale, builder.reshape(node.input(2), {groups, 1})), shape);
}

std::vector<int> trailing_axes(NodeReader& node) {
  return axes_from(node.axis("axis", -1, node.rank(0)), node.rank(0));
}

/// x plus an optional input.
ValueId plus_input(NodeReader& node, ValueId x, size_t index) {
  return node.has_input(index) ? node.builder().binary(BinaryFunction::Add, x, node.input(index)) : x;
}

/// x times the input `scale`, plus the optional one after it.
ValueId weighted(NodeReader& node, ValueId x, size_t scale) {
  return plus_input(node, node.builder().binary(BinaryFunction::Mul, x, node.input(scale)), scale + 1);
}

ValueId over_rms(GraphBuilder& builder, ValueId x, const std::vector<int>& axes, float epsilon) {
  const ValueId root = root_of_sum(builder, mean(builder, square(builder, x), axes), epsilon);
  return builder.binary(BinaryFunction::Div, x, root);
}

Operand layer_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Standardized x = standardize(builder, node.input(0), trailing_axes(node), read_epsilon(node));
  node.set_output(1, x.mean);
  node.set_output(2, builder.unary(UnaryFunction::Reciprocal, x.deviation));
  return weighted(node, x.value, 1);
}

Operand rms_normalization(NodeReader& node) {
  const ValueId x = over_rms(node.builder(), node.input(0), trailing_axes(node), read_epsilon(node));
  return node.builder().binary(BinaryFunction::Mul, x, node.input(1));
}

// onnxruntime's optimiser joins a norm of the last axis with the sum before it.

constexpr float kFusedEpsilon = 1e-12F;

ValueId residual_sum(NodeReader& node, size_t bias) {
  const ValueId sum = node.builder().binary(BinaryFunction::Add, plus_input(node, node.input(0), bias), node.input(1));
  node.set_output(3, sum);
  return sum;
}

ValueId standardize_rows(NodeReader& node, ValueId x) {
  const int last = resolve_axis(-1, rank_of(node.builder(), x));
  return standardize(node.builder(), x, {last}, node.real("epsilon", kFusedEpsilon)).value;
}

Operand skip_layer_normalization(NodeReader& node) {
  return weighted(node, standardize_rows(node, residual_sum(node, 4)), 2);
}

Operand skip_rms_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId sum = residual_sum(node, 3);
  const int last = resolve_axis(-1, rank_of(builder, sum));
  const ValueId x = over_rms(builder, sum, {last}, node.real("epsilon", kFusedEpsilon));
  return builder.binary(BinaryFunction::Mul, x, node.input(2));
}

/// BERT's first layer, which adds a row for each token's word, position and segment. It also counts the mask's ones.
Operand embedding_normalization(NodeReader& node) {
  enum Input : uint8_t { Words, Segments, WordTable, PositionTable, SegmentTable, Scale, Offset, Mask, Positions };
  GraphBuilder& builder = node.builder();
  node.accept({"mask_index_type"});  // tells only whether the counts are read
  if (node.rank(Words) != 2) refuse("its tokens {} must have 2 axes", to_string(node.shape(Words)));
  const auto rows = [&](Input table, ValueId indices) {
    if (node.rank(table) != 2) refuse("its table {} must be a matrix", to_string(node.shape(table)));
    return gather(builder, node.input(table), 0, indices);
  };
  const ValueId places = node.has_input(Positions) ? node.input(Positions) : positions(builder, node.shape(Words)[1]);
  ValueId sum = rows(WordTable, node.input(Words));
  sum = builder.binary(BinaryFunction::Add, sum, rows(PositionTable, places));
  if (node.has_input(Segments))
    sum = builder.binary(BinaryFunction::Add, sum, rows(SegmentTable, node.input(Segments)));
  node.set_output(2, sum);
  if (node.has_input(Mask)) {
    const ValueId ones = with_scalar(builder, BinaryFunction::Equal, node.input(Mask), 1);
    const ValueId counted = builder.cast(builder.reshape(ones, node.shape(Words)), ElementType::Int32);
    node.set_output(1, squeeze(builder, reduce(builder, op::Reduction::Sum, counted, {1}), {1}));
  }
  return weighted(node, standardize_rows(node, sum), Scale);
}

Operand mean_variance_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape given = node.integers("axes").value_or(Shape{0, 2, 3});
  const std::vector<int> axes = given.empty() ? axes_from(0, node.rank(0)) : resolve_axes(given, node.rank(0));
  const Standardized x = standardize(builder, node.input(0), axes, 0);
  const ValueId centred = builder.binary(BinaryFunction::Sub, node.input(0), x.mean);
  const ValueId divisor = with_scalar(builder, BinaryFunction::Add, x.deviation, node.real("epsilon", 1e-9F));
  return builder.binary(BinaryFunction::Div, centred, divisor);
}

Operand lp_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int axis = node.axis("axis", -1, node.rank(0));
  const auto sum = [&](ValueId x) { return reduce(builder, op::Reduction::Sum, x, {axis}); };
  const ValueId length = norm(builder, node.input(0), node.count("p", 2), sum);
  // A vector of zeros stays one.
  const ValueId divisor = builder.unary(UnaryFunction::Clip, length, std::numeric_limits<float>::min(), INFINITY);
  return builder.binary(BinaryFunction::Div, node.input(0), divisor);
}

Operand local_response_normalization(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int64_t channels = node.shape(0)[resolve_axis(1, node.rank(0))];
  const int64_t size = node.count("size");
  const float weight = node.real("alpha", 1e-4F) / static_cast<float>(size);
  op::AxisWindows along = empty_windows(builder, 1, channels, std::min(size, channels));
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t last = std::min(c + size / 2, channels - 1);
    for (int64_t i = std::max<int64_t>(c - (size - 1) / 2, 0); i <= last; ++i) along.windows[c].push_back({i, weight});
  }
  const ValueId energy =
      builder.add(op::Window{op::Reduction::Sum, {std::move(along)}}, {square(builder, node.input(0))});
  const ValueId base = with_scalar(builder, BinaryFunction::Add, energy, node.real("bias", 1));
  const ValueId divisor = with_scalar(builder, BinaryFunction::Pow, base, node.real("beta", 0.75F));
  return builder.binary(BinaryFunction::Div, node.input(0), divisor);
}

}  // namespace

std::span<const Operator> normalization_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"BatchNormalization", batch_normalization, Place::Array, "in training mode only of a constant"},
      {"GroupNormalization", group_normalization, Place::Host},
      {"InstanceNormalization", instance_normalization, Place::Host},
      {"LRN", local_response_normalization, Place::Host},
      {"LayerNormalization", layer_normalization, Place::Host},
      {"LpNormalization", lp_normalization, Place::Host},
      {"MeanVarianceNormalization", mean_variance_normalization, Place::Host},
      {"RMSNormalization", rms_normalization, Place::Host},
      {"SimplifiedLayerNormalization", rms_normalization, Place::Host, "onnxruntime's name for RMSNormalization"},
      {"com.microsoft.EmbedLayerNormalization", embedding_normalization, Place::Host},
      {"com.microsoft.SkipLayerNormalization", skip_layer_normalization, Place::Host},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_normalization, Place::Host},
  });
  return table;
}

}  // namespace systola::onnx_import
