// The operators of classical machine learning that skl2onnx writes around linear models and neural networks. Features
// lie along the last axis.

#include <array>
#include <cmath>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

using enum op::BinaryFunction;

/// An attribute's real numbers, as a constant of one axis.
std::optional<ValueId> real_list(NodeReader& node, std::string_view name) {
  const auto* values = node.attribute<std::vector<float>>(name);
  if (values == nullptr || values->empty()) return std::nullopt;
  return node.builder().constant({std::ssize(*values)}, *values);
}

std::optional<ValueId> integer_list(NodeReader& node, std::string_view name) {
  const Shape values = node.integers(name).value_or(Shape{});
  if (values.empty()) return std::nullopt;
  return integer_constant(node.builder(), {std::ssize(values)}, values);
}

/// The attribute that is `stem` followed by "_floats" or "_int64s".
ValueId number_list(NodeReader& node, const std::string& stem) {
  const std::optional<ValueId> reals = real_list(node, stem + "_floats");
  const std::optional<ValueId> list = reals ? reals : integer_list(node, stem + "_int64s");
  if (!list) refuse("it needs numbers in '{0}_floats' or '{0}_int64s'; encode strings before the model", stem);
  return *list;
}

/// A single sample may come without its batch axis.
ValueId real_rows(NodeReader& node, size_t input = 0) {
  const ValueId x = node.builder().cast(node.input(input), ElementType::Float32);
  if (node.rank(input) == 1) return unsqueeze(node.builder(), x, 0);
  if (node.rank(input) != 2) refuse("its input {} must hold rows of features", to_string(node.shape(input)));
  return x;
}

Operand scaler(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  ValueId x = builder.cast(node.input(0), ElementType::Float32);
  if (const std::optional<ValueId> offset = real_list(node, "offset")) x = builder.binary(Sub, x, *offset);
  if (const std::optional<ValueId> scale = real_list(node, "scale")) x = builder.binary(Mul, x, *scale);
  return x;
}

Operand normalizer(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = builder.cast(node.input(0), ElementType::Float32);
  const std::vector<int> axes = {resolve_axis(-1, node.rank(0))};
  const std::string_view kind = node.choice("norm", {"MAX", "L1", "L2"});
  const auto sum = [&](ValueId powers) { return reduce(builder, op::Reduction::Sum, powers, axes); };
  const ValueId size =
      kind == "MAX" ? reduce(builder, op::Reduction::Max, x, axes) : norm(builder, x, kind == "L1" ? 1 : 2, sum);
  const ValueId zero = with_scalar(builder, Equal, size, 0);
  return builder.binary(Div, x, where(builder, zero, builder.constant({}, {1}), size));
}

/// A row of scores for each row of features.
ValueId linear_scores(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = real_rows(node);
  const int64_t features = builder.shape(x)[1];
  const std::optional<ValueId> coefficients = real_list(node, "coefficients");
  const int64_t count = coefficients ? builder.shape(*coefficients)[0] : 0;
  if (!coefficients || features == 0 || count % features != 0)
    refuse("{} coefficients do not suit {} features", count, features);
  const ValueId weights = builder.transpose(builder.reshape(*coefficients, {count / features, features}), {1, 0});
  const ValueId scores = multiply_matrices(builder, x, weights);
  const std::optional<ValueId> intercepts = real_list(node, "intercepts");
  return intercepts ? builder.binary(Add, scores, builder.reshape(*intercepts, {count / features})) : scores;
}

std::string_view read_transform(NodeReader& node) {
  return node.choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"});
}

ValueId transform(GraphBuilder& builder, std::string_view kind, ValueId scores) {
  if (kind == "NONE") return scores;
  if (kind == "LOGISTIC") return builder.unary(UnaryFunction::Sigmoid, scores);
  if (kind == "SOFTMAX") return builder.add(op::Softmax{1}, {scores});
  const ValueId zero = with_scalar(builder, LessOrEqual, builder.unary(UnaryFunction::Abs, scores), 1e-7);
  return builder.add(op::Softmax{1}, {where(builder, zero, builder.constant({}, {-INFINITY}), scores)});
}

Operand linear_regressor(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId scores = linear_scores(node);
  const int64_t targets = node.count("targets", 1);
  if (builder.shape(scores)[1] != targets)
    refuse("'targets' is {}, but its coefficients are for {}", targets, builder.shape(scores)[1]);
  const std::string_view kind = read_transform(node);
  if (targets == 1 && kind != "NONE")
    refuse("runtimes disagree on {} of a single target; write it as a node of its own", kind);
  return transform(builder, kind, scores);
}

Operand linear_classifier(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  node.accept({"multi_class", "classlabels_strings"});  // the first tells only how it was trained
  const std::string_view kind = read_transform(node);
  ValueId scores = linear_scores(node);
  if (builder.shape(scores)[1] == 1) {
    // Two classes may share one score. As in onnxruntime, it is a probability unless the transform makes it one.
    const ValueId both = builder.binary(Mul, scores, builder.constant({2}, {-1, 1}));
    node.set_output(1, kind == "LOGISTIC" ? transform(builder, kind, both)
                                          : builder.binary(Add, both, builder.constant({2}, {1, 0})));
    scores = both;
  } else {
    node.set_output(1, transform(builder, kind, scores));
  }
  const std::optional<ValueId> labels = integer_list(node, "classlabels_ints");
  if (!node.is_wanted(0)) return {};
  if (!labels || builder.shape(*labels)[0] != builder.shape(scores)[1]) {
    refuse("its label needs an integer for each class; train with integer labels, or name only the scores with -o");
  }
  return gather(builder, *labels, 0, squeeze(builder, builder.add(op::TopIndices{1}, {scores}), {1}));
}

Operand array_feature_extractor(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.rank(0) == 1 ? unsqueeze(builder, node.input(0), 0) : node.input(0);
  const int last = resolve_axis(-1, rank_of(builder, x));
  return gather(builder, x, last, builder.reshape(node.input(1), {element_count(node.shape(1))}));
}

Operand binarizer(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = as_real(builder, node.input(0));
  const ValueId above = builder.binary(Less, builder.constant({}, {node.real("threshold", 0)}), x);
  return builder.cast(above, builder.element(node.input(0)));
}

Operand imputer(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId x = node.input(0);
  const ValueId imputed = builder.cast(number_list(node, "imputed_value"), builder.element(x));
  const auto* real = node.attribute<float>("replaced_value_float");
  const auto integer = static_cast<double>(node.integer("replaced_value_int64", 0));
  const double replaced = !is_floating(builder.element(x)) ? integer : real != nullptr ? *real : 0;
  if (std::isnan(replaced)) return where(builder, builder.binary(Equal, x, x), x, imputed);
  return where(builder, with_scalar(builder, Equal, x, replaced), imputed, x);
}

Operand feature_vectorizer(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const Shape widths = node.sizes("inputdimensions", node.input_count(), 0);
  std::vector<ValueId> parts;
  for (size_t i = 0; i < widths.size(); ++i) {
    const ValueId x = real_rows(node, i);
    const int64_t given = builder.shape(x)[1];
    parts.push_back(take(builder, x, 1, widths[i], [&](int64_t feature) { return feature < given ? feature : -1; }));
  }
  return builder.add(op::Concat{1}, std::move(parts));
}

/// For each element of x, its position among the keys, or their number if it is none of them. NaN may be a key.
ValueId find_key(GraphBuilder& builder, ValueId x, ValueId keys) {
  const int last = rank_of(builder, x);
  const int64_t count = builder.shape(keys)[0];
  const ValueId sought = unsqueeze(builder, builder.cast(x, builder.element(keys)), last);
  ValueId matches = builder.binary(Equal, sought, keys);
  if (std::ranges::any_of(builder.graph().constant(keys)->floats, [](float key) { return std::isnan(key); })) {
    const ValueId either_is_number =
        builder.binary(Max, builder.binary(Equal, sought, sought), builder.binary(Equal, keys, keys));
    matches = builder.binary(LessOrEqual, either_is_number, matches);
  }
  const ValueId padded = take(
      builder, matches, last, count + 1, [&](int64_t i) { return i < count ? i : -1; }, 1);
  return squeeze(builder, builder.add(op::TopIndices{last}, {padded}), {last});
}

Operand label_encoder(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId keys = number_list(node, "keys");
  const ValueId values = builder.reshape(number_list(node, "values"), builder.shape(keys));
  node.accept({"default_string", "default_float", "default_int64"});  // only the one of the values' type counts
  const auto* real = node.attribute<float>("default_float");
  const ValueId otherwise = is_floating(builder.element(values))
                                ? builder.constant({1}, {real != nullptr ? *real : 0})
                                : integer_constant(builder, {1}, {node.integer("default_int64", -1)});
  const ValueId table = builder.add(op::Concat{0}, {values, otherwise});
  return gather(builder, table, 0, find_key(builder, node.input(0), keys));
}

Operand one_hot_encoder(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const ValueId keys = number_list(node, "cats");
  const ValueId all = positions(builder, builder.shape(keys)[0]);
  ValueId found = find_key(builder, node.input(0), keys);
  if (!node.flag("zeros", true)) found = gather(builder, all, 0, found);  // fails on an unknown category, as it must
  return as_real(builder, builder.binary(Equal, unsqueeze(builder, found, node.rank(0)), all));
}

Operand zip_map(NodeReader& node) {
  node.accept({"classlabels_int64s", "classlabels_strings"});
  return node.input(0);
}

}  // namespace

std::span<const Operator> classical_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor, Place::Array, "as Gather"},
      {"ai.onnx.ml.Binarizer", binarizer, Place::Host},
      {"ai.onnx.ml.FeatureVectorizer", feature_vectorizer, Place::Array},
      {"ai.onnx.ml.Imputer", imputer, Place::Host},
      {"ai.onnx.ml.LabelEncoder", label_encoder, Place::Host, "lists of numbers"},
      {"ai.onnx.ml.LinearClassifier", linear_classifier, Place::Array, "integer labels, chosen on the host; no PROBIT"},
      {"ai.onnx.ml.LinearRegressor", linear_regressor, Place::Array, "no PROBIT"},
      {"ai.onnx.ml.Normalizer", normalizer, Place::Host},
      {"ai.onnx.ml.OneHotEncoder", one_hot_encoder, Place::Host, "integer categories"},
      {"ai.onnx.ml.Scaler", scaler, Place::Array},
      {"ai.onnx.ml.ZipMap", zip_map, Place::Compiler, "gives the scores as a tensor, in the order of its labels"},
  });
  return table;
}

}  // namespace systola::onnx_import
