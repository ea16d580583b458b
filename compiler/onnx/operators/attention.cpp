// Attention and rotary embeddings, spelt in the same products and Softmax that exporters write when they lack these
// operators. Inside, tensors have the shape [batch, heads, tokens, features].

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

enum Input : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, KeyCounts };

/// A tensor of 3 axes has its heads side by side in the last.
ValueId split_heads(GraphBuilder& builder, ValueId x, int64_t heads) {
  const Shape shape = builder.shape(x);
  if (shape.size() != 3 || element_count(shape) == 0 || heads == 0 || shape[2] % heads != 0) {
    refuse("{} does not divide into {} heads", to_string(shape), heads);
  }
  return move_axis(builder, builder.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), 2, 1);
}

/// An input may be split already. If not, an attribute tells how many heads it has.
ValueId split_heads(NodeReader& node, size_t input, std::string_view heads_name) {
  const Shape shape = node.shape(input);
  if (shape.size() == 4 && element_count(shape) > 0) {
    const int64_t heads = node.integer(heads_name, 0);
    if (heads != 0 && heads != shape[1])
      refuse("'{}' is {}, but {} has {} heads", heads_name, heads, to_string(shape), shape[1]);
    return node.input(input);
  }
  return split_heads(node.builder(), node.input(input), node.count(heads_name));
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
/// The input `cosines` is followed by the sines. `places` names their row for each token, unless they have one already.
ValueId rotate(NodeReader& node, ValueId x, size_t cosines, std::optional<ValueId> places) {
  GraphBuilder& builder = node.builder();
  const int64_t features = builder.shape(x)[3];
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  const int64_t turned = given == 0 ? features : given;
  if (turned < 0 || turned > features || turned % 2 != 0)
    refuse("{} of {} features cannot be turned in pairs", turned, features);
  const int64_t pairs = turned / 2;
  const bool interleaved = node.flag("interleaved");
  const auto for_each_feature = [&](size_t input, float beyond) {
    ValueId table = node.input(input);
    if (places) table = gather(builder, table, resolve_axis(0, node.rank(input)), *places);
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
  const ValueId sines = for_each_feature(cosines + 1, 0);
  const ValueId signed_sines = builder.binary(Mul, sines, builder.constant({features}, std::move(signs)));
  const ValueId across = builder.binary(Mul, take(builder, x, 3, features, partner), signed_sines);
  return join_heads(node, builder.binary(Add, builder.binary(Mul, x, for_each_feature(cosines, 1)), across));
}

Operand rotary_embedding(NodeReader& node) {
  return rotate(node, split_heads(node, 0, "num_heads"), 1,
                node.has_input(3) ? std::optional(node.input(3)) : std::nullopt);
}

// The forms that onnxruntime's optimiser writes.

/// Its table tells the size of a head, and a single position is that of the first token.
Operand fused_rotary_embedding(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  if (node.flag("is_packed_batching") || node.real("scale", 1) != 1 || node.rank(2) != 2) {
    refuse("it needs tables of 2 axes, a 'scale' of 1 and no 'is_packed_batching'; export the model without them");
  }
  const int64_t features = std::max<int64_t>(2 * node.shape(2)[1], 1);
  const ValueId x = node.rank(0) == 3 && node.integer("num_heads", 0) == 0
                        ? split_heads(builder, node.input(0), node.shape(0)[2] / features)
                        : split_heads(node, 0, "num_heads");
  ValueId places = node.input(1);
  if (node.rank(1) < 2) {
    places = builder.binary(Add, builder.reshape(places, {}), positions(builder, builder.shape(x)[2], 1, 2));
  }
  return rotate(node, x, 2, places);
}

/// Which keys count. A list gives where each sample's keys end, and may go on with where they start.
ValueId unpadded_keys(NodeReader& node, size_t mask, int64_t batch, int64_t keys) {
  GraphBuilder& builder = node.builder();
  Shape shape = node.shape(mask);
  const ValueId numbers = builder.cast(node.input(mask), ElementType::Int64);
  if (shape.size() == 2 || shape.size() == 3) {
    shape.insert(shape.begin() + 1, 4 - shape.size(), 1);
    return builder.binary(Less, integer_constant(builder, {}, {0}), builder.reshape(numbers, shape));
  }
  if (shape != Shape{batch} && shape != Shape{2 * batch}) {
    refuse("its mask {} must have 2 or 3 axes, or list an end and perhaps a start for each sample", to_string(shape));
  }
  const ValueId key = positions(builder, keys);
  const auto bound = [&](int64_t first) {
    return builder.reshape(slice(builder, numbers, 0, first, batch), {batch, 1, 1, 1});
  };
  const ValueId before_end = builder.binary(Less, key, bound(0));
  return shape[0] == batch ? before_end
                           : builder.binary(Min, before_end, builder.binary(LessOrEqual, bound(batch), key));
}

/// Given the queries, the keys and the values. A padded key's score is only lowered, so no row needs a guard.
ValueId fused_attention(NodeReader& node, const std::array<ValueId, 3>& parts, size_t mask, size_t bias) {
  GraphBuilder& builder = node.builder();
  const Shape shape = builder.shape(parts[Query]);
  const int64_t keys = builder.shape(parts[Key])[2];
  const float given = node.real("scale", 0);
  const ValueId query = scaled(builder, parts[Query], given != 0 ? given : 1 / std::sqrt(static_cast<float>(shape[3])));
  ValueId scores = multiply_matrices(builder, query, move_axis(builder, parts[Key], -1, -2));
  if (node.has_input(bias)) scores = builder.binary(Add, scores, node.input(bias));

  const float padding = node.real("mask_filter_value", -10000);
  std::optional<ValueId> masked;
  const auto allow = [&](ValueId allowed, float lowered) {
    const ValueId seen = masked ? *masked : builder.constant({}, {0});
    masked = where(builder, allowed, seen, builder.constant({}, {lowered}));
  };
  if (node.has_input(mask)) allow(unpadded_keys(node, mask, shape[0], keys), padding);
  if (node.flag("unidirectional")) {
    const ValueId place = positions(builder, shape[2], 0, 2);
    const ValueId last = with_scalar(builder, Add, place, static_cast<double>(keys - shape[2]));
    allow(builder.binary(LessOrEqual, positions(builder, keys), last), std::numeric_limits<float>::lowest());
  }
  if (masked) scores = builder.binary(Add, scores, *masked);
  if (builder.shape(scores) != Shape{shape[0], shape[1], shape[2], keys}) {
    refuse("its keys, mask and bias do not suit the queries {}", to_string(shape));
  }
  return join_heads(node, multiply_matrices(builder, builder.add(op::Softmax{3}, {scores}), parts[Value]));
}

/// One part's columns of a tensor that holds those of the queries, the keys and the values side by side.
ValueId columns(GraphBuilder& builder, ValueId x, const Shape& widths, int64_t part) {
  const int last = resolve_axis(-1, rank_of(builder, x));
  if (builder.shape(x)[last] != widths[0] + widths[1] + widths[2]) {
    refuse("{} does not hold {} columns for the queries, keys and values", to_string(builder.shape(x)),
           to_string(widths));
  }
  return slice(builder, x, last, std::reduce(widths.begin(), widths.begin() + part), widths[part]);
}

/// Attention that makes its own queries, keys and values. Its cache holds the keys and the values in one tensor.
ValueId self_attention(NodeReader& node, ValueId x, ValueId weights, size_t mask, size_t past, size_t bias) {
  GraphBuilder& builder = node.builder();
  for (const std::string_view name : {"do_rotary", "past_present_share_buffer"}) {
    if (node.flag(name))
      refuse("'{}' is not supported; compile the model as it was before onnxruntime optimised it", name);
  }
  if (rank_of(builder, weights) != 2) refuse("its weights {} must be a matrix", to_string(builder.shape(weights)));
  const Shape widths =
      node.has("qkv_hidden_sizes") ? node.sizes("qkv_hidden_sizes", 3, 1) : Shape(3, builder.shape(weights)[1] / 3);
  std::array<ValueId, 3> parts{};
  for (const Input part : {Query, Key, Value}) {
    ValueId projected = multiply_matrices(builder, x, columns(builder, weights, widths, part));
    if (node.has_input(2)) projected = builder.binary(Add, projected, columns(builder, node.input(2), widths, part));
    parts[part] = split_heads(builder, projected, node.count("num_heads"));
    if (part == Query || !node.has_input(past)) continue;
    const ValueId earlier = gather(builder, node.input(past), resolve_axis(0, node.rank(past)),
                                   integer_constant(builder, {}, {part - Key}));
    parts[part] = builder.add(op::Concat{2}, {earlier, parts[part]});
  }
  if (node.is_wanted(1)) node.set_output(1, stack(builder, {parts[Key], parts[Value]}, 0));
  return fused_attention(node, parts, mask, bias);
}

Operand real_self_attention(NodeReader& node) { return self_attention(node, node.input(0), node.input(1), 3, 4, 5); }

Operand quantized_self_attention(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const auto real = [&](size_t index, size_t scale, size_t zero) {
    const ValueId x = node.input(index);
    const ValueId offset = node.has_input(zero) ? node.input(zero) : scalar(builder, 0, builder.element(x));
    return builder.add(op::Dequantize{}, {x, node.input(scale), offset});
  };
  const ValueId x = real(0, 3, 6);
  return self_attention(node, x, real(1, 4, 7), 5, 8, SIZE_MAX);
}

/// Keys and values that come split into heads have their bias already.
Operand multi_head_attention(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  if (node.rank(Query) != 3 || !node.has_input(Value)) {
    refuse("packed queries, keys and values are not supported; optimise the model for a CPU");
  }
  const int64_t heads = node.count("num_heads");
  std::array<ValueId, 3> parts{};
  Shape widths;
  for (const Input part : {Query, Key, Value}) {
    parts[part] = split_heads(node, part, "num_heads");
    widths.push_back(heads * builder.shape(parts[part])[3]);
  }
  if (node.flag("unidirectional") && builder.shape(parts[Query])[2] != builder.shape(parts[Key])[2]) {
    refuse("'unidirectional' needs as many new keys as queries");
  }
  for (const Input part : {Query, Key, Value}) {
    if (node.has_input(3) && node.rank(part) == 3) {
      const ValueId biased = builder.binary(Add, node.input(part), columns(builder, node.input(3), widths, part));
      parts[part] = split_heads(builder, biased, heads);
    }
    if (part == Query) continue;
    if (node.has_input(5 + part)) parts[part] = builder.add(op::Concat{2}, {node.input(5 + part), parts[part]});
    node.set_output(part, parts[part]);
  }
  return fused_attention(node, parts, 4, 5);
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"Attention", attention, Place::Host},
      {"RotaryEmbedding", rotary_embedding, Place::Array},
      {"com.microsoft.Attention", real_self_attention, Place::Host, "no `do_rotary` or shared cache"},
      {"com.microsoft.MultiHeadAttention", multi_head_attention, Place::Host, "no packed inputs or shared cache"},
      {"com.microsoft.QAttention", quantized_self_attention, Place::Host, "as com.microsoft.Attention"},
      {"com.microsoft.RotaryEmbedding", fused_rotary_embedding, Place::Array},
  });
  return table;
}

}  // namespace systola::onnx_import
