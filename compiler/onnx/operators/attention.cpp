// Attention and rotary embeddings, spelt in the same products and Softmax that exporters write when they lack these
// operators. Inside, tensors have the shape [batch, heads, tokens, features].

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

enum Input : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, KeyCounts };

/// An input of 3 axes has its heads side by side in the last, and an attribute tells how many.
ValueId split_heads(NodeReader& node, size_t input, std::string_view heads_name) {
  const Shape shape = node.shape(input);
  if (shape.size() == 4 && element_count(shape) > 0) {
    const int64_t heads = node.integer(heads_name, 0);
    if (heads != 0 && heads != shape[1])
      refuse("'{}' is {}, but {} has {} heads", heads_name, heads, to_string(shape), shape[1]);
    return node.input(input);
  }
  const int64_t heads = node.count(heads_name);
  if (shape.size() != 3 || element_count(shape) == 0 || shape[2] % heads != 0) {
    refuse("{} does not divide into {} heads", to_string(shape), heads);
  }
  GraphBuilder& builder = node.builder();
  return move_axis(builder, builder.reshape(node.input(input), {shape[0], shape[1], heads, shape[2] / heads}), 2, 1);
}

/// Gives the result as many axes as the first input has.
ValueId join_heads(NodeReader& node, ValueId x) {
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.shape(x);
  return node.rank(0) == 4 ? x
                           : builder.reshape(move_axis(builder, x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

/// The keys or values, after those of the cache, and repeated for each head of the queries that shares them.
ValueId remembered(NodeReader& node, Input fresh, Input past, int64_t heads) {
  GraphBuilder& builder = node.builder();
  ValueId x = split_heads(node, fresh, "kv_num_heads");
  if (node.has_input(past)) x = builder.add(op::Concat{2}, {node.input(past), x});
  node.set_output(fresh, x);
  const int64_t own = builder.shape(x)[1];
  if (heads % own != 0) refuse("{} heads of queries cannot share {} heads of keys and values", heads, own);
  return take(builder, x, 1, heads, [&](int64_t head) { return head / (heads / own); });
}

/// What is added to the scores: the mask, and minus infinity for each key that a query may not see.
std::optional<ValueId> score_bias(NodeReader& node, int64_t queries, int64_t keys) {
  GraphBuilder& builder = node.builder();
  std::optional<ValueId> bias;
  const auto allow = [&](ValueId allowed) {
    const ValueId seen = bias ? *bias : builder.constant({}, {0});
    bias = where(builder, allowed, seen, builder.constant({}, {-INFINITY}));
  };
  if (node.has_input(Mask)) {
    const ValueId mask = node.input(Mask);
    if (builder.element(mask) == ElementType::Bool) {
      allow(mask);
    } else {
      bias = as_real(builder, mask);
    }
    // From opset 24 on, a short mask hides the keys that it does not reach.
    const int last = node.rank(Mask) - 1;
    const int64_t given = last < 0 ? keys : node.shape(Mask)[last];
    if (given < keys && node.opset() >= 24) {
      bias = take(
          builder, *bias, last, keys, [&](int64_t key) { return key < given ? key : -1; }, -INFINITY);
    }
  }

  const ValueId key = positions(builder, keys);
  ValueId query = positions(builder, queries, 0, 2);
  if (node.has_input(PastKey)) {
    query = with_scalar(builder, Add, query, static_cast<double>(node.shape(PastKey)[2]));
  }
  if (node.has_input(KeyCounts)) {
    const ValueId counts = align(builder, node.input(KeyCounts), 0, 4);
    allow(builder.binary(Less, key, counts));
    query = builder.binary(Add, query, with_scalar(builder, Sub, counts, static_cast<double>(queries)));
  }
  const auto limit = [&](ValueId from, ValueId to, int64_t distance) {
    if (distance < 0) return;
    allow(builder.binary(LessOrEqual, to,
                         with_scalar(builder, Add, from, static_cast<double>(std::min(distance, kMaxTensorElements)))));
  };
  limit(query, key, node.flag("is_causal") ? 0 : -1);
  limit(query, key, node.integer("right_window_size", -1));
  limit(key, query, node.integer("left_window_size", -1));
  return bias;
}

/// A query that may see no key gives zeros, where Softmax gives NaN.
ValueId guard_hidden_rows(GraphBuilder& builder, ValueId weights, ValueId bias) {
  bias = expand(builder, bias, {1});
  const ValueId best = reduce(builder, op::Reduction::Max, bias, {rank_of(builder, bias) - 1});
  const ValueId hidden = with_scalar(builder, Equal, best, -INFINITY);
  const Tensor* known = builder.graph().constant(hidden);
  if (known != nullptr && std::ranges::count(known->integers, 1) == 0) return weights;
  return where(builder, hidden, builder.constant({}, {0}), weights);
}

Operand attention(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.accept({"softmax_precision"});  // float32 here for every type
  if (node.has_input(PastKey) != node.has_input(PastValue) || (node.has_input(PastKey) && node.has_input(KeyCounts))) {
    refuse("'past_key' needs 'past_value', and neither goes with 'nonpad_kv_seqlen'");
  }
  const ValueId query = split_heads(node, Query, "q_num_heads");
  const Shape shape = builder.shape(query);
  const ValueId key = remembered(node, Key, PastKey, shape[1]);
  const ValueId value = remembered(node, Value, PastValue, shape[1]);
  const float scale = node.real("scale", 1 / std::sqrt(static_cast<float>(shape[3])));
  const ValueId scaled_query = scaled(builder, query, scale);

  // The scores after each stage, any of which may be an output.
  std::vector<ValueId> stages = {multiply_matrices(builder, scaled_query, move_axis(builder, key, -1, -2))};
  const float cap = node.real("softcap", 0);
  stages.push_back(cap > 0
                       ? scaled(builder, builder.unary(UnaryFunction::Tanh, scaled(builder, stages[0], 1 / cap)), cap)
                       : stages[0]);
  const std::optional<ValueId> bias = score_bias(node, shape[2], builder.shape(key)[2]);
  stages.push_back(bias ? builder.binary(Add, stages[1], *bias) : stages[1]);
  if (builder.shape(stages[2]) != builder.shape(stages[0])) {
    refuse("its mask does not broadcast to the scores {}", to_string(builder.shape(stages[0])));
  }
  const ValueId weights = builder.add(op::Softmax{3}, {stages[2]});
  stages.push_back(bias ? guard_hidden_rows(builder, weights, *bias) : weights);
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) refuse("'qk_matmul_output_mode' is {}, but must be from 0 to 3", shown);
  node.set_output(3, stages[shown]);
  return join_heads(node, multiply_matrices(builder, stages[3], value));
}

/// Turns pairs of features: x * cos + partner * sin, with the sine negated for the first of each pair.
Operand rotary_embedding(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = split_heads(node, 0, "num_heads");
  const int64_t features = builder.shape(x)[3];
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  const int64_t turned = given == 0 ? features : given;
  if (turned < 0 || turned > features || turned % 2 != 0)
    refuse("{} of {} features cannot be turned in pairs", turned, features);
  const int64_t pairs = turned / 2;
  const bool interleaved = node.flag("interleaved");
  const auto for_each_feature = [&](size_t input, float beyond) {
    ValueId table = node.input(input);
    if (node.has_input(3) && node.rank(input) == 2) table = gather(builder, table, 0, node.input(3));
    if (rank_of(builder, table) != 3 || builder.shape(table)[2] != pairs) {
      refuse("its table {} does not give {} angles for each token", to_string(node.shape(input)), pairs);
    }
    const auto pair_of = [&](int64_t i) { return i >= turned ? -1 : interleaved ? i / 2 : i % pairs; };
    return unsqueeze(builder, take(builder, table, 2, features, pair_of, beyond), 1);
  };
  const auto partner = [&](int64_t i) { return i >= turned ? i : interleaved ? i ^ 1 : (i + pairs) % turned; };
  builder.reserve(features, sizeof(float));
  std::vector<float> signs(features);
  for (int64_t i = 0; i < features; ++i) signs[i] = partner(i) > i ? -1 : 1;
  const ValueId sines = for_each_feature(2, 0);
  const ValueId signed_sines = builder.binary(Mul, sines, builder.constant({features}, std::move(signs)));
  const ValueId across = builder.binary(Mul, take(builder, x, 3, features, partner), signed_sines);
  return join_heads(node, builder.binary(Add, builder.binary(Mul, x, for_each_feature(1, 1)), across));
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Attention", attention, Place::Host},
      {"RotaryEmbedding", rotary_embedding, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
