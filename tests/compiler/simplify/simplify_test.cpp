#include "compiler/simplify/simplify.h"

#include <gtest/gtest.h>

#include <cmath>

#include "graph/builder.h"
#include "graph/interpreter.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

class Simplify : public testing::Test {
 protected:
  /// The operations that compute y once simplified. Checks that they still give the same values.
  std::string simplified(ValueId y, float tolerance = 1e-4F) const {
    GraphBuilder finished = b;
    finished.output(y, "y");
    Graph graph = finished.graph();
    simplify(graph);
    EXPECT_EQ(graph.name(graph.outputs[0]), "y");
    Tensor sweep{ElementType::Float32, b.shape(x), {}, {}};
    for (int i = 0; i < sweep.size(); ++i) sweep.floats.push_back(static_cast<float>(i * 37 % 120 - 60) / 8);
    const Tensor want = interpret(finished.graph(), {sweep})[0];
    const Tensor got = interpret(graph, {sweep})[0];
    EXPECT_EQ(got.shape, want.shape);
    for (int i = 0; i < want.size(); ++i) EXPECT_NEAR(got.at(i), want.at(i), tolerance) << print_graph(graph);
    std::string operations;
    for (const Node& node : graph.nodes) operations += (operations.empty() ? "" : " ") + operation_name(node.operation);
    return operations;
  }

  ValueId number(float value) { return b.constant({}, {value}); }
  ValueId add(ValueId v, float value) { return b.binary(Add, v, number(value)); }
  ValueId scale(ValueId v, float value) { return b.binary(Mul, number(value), v); }
  ValueId divide(ValueId v, float value) { return b.binary(Div, v, number(value)); }
  ValueId times(ValueId left, ValueId right) { return b.binary(Mul, left, right); }
  ValueId relu6(ValueId v) { return b.unary(Clip, v, 0, 6); }
  ValueId pad_rows(ValueId v, float fill) { return b.add(op::Take{2, {-1, -1, 0, 1, 2, 3, 4, -1}, fill}, {v}); }
  ValueId conv(ValueId v) { return b.conv({}, {v, b.constant({1, 4, 2, 1}, {1, 2, 3, 4, 5, 6, 7, 8})}); }

  GraphBuilder b;
  ValueId x = b.input("x", {1, 4, 5, 6});
};

TEST_F(Simplify, DropsWhatDoesNothing) {
  b.unary(Exp, x);
  const ValueId y = b.add(op::Concat{1}, {b.cast(add(scale(b.unary(Tanh, x), 1), 0), ElementType::Float16)});
  EXPECT_EQ(simplified(b.add(op::Take{1, {0, 1, 2, 3}}, {y})), "Tanh");
  EXPECT_EQ(simplified(divide(x, 1)), "Reshape");
}

TEST_F(Simplify, KeepsWhatOnlyLooksIdle) {
  EXPECT_EQ(simplified(b.binary(Sub, number(0), x)), "Sub");
  EXPECT_EQ(simplified(b.binary(Add, x, b.constant({2, 1, 1, 1}, {0, 0}))), "Add");
  EXPECT_EQ(simplified(b.cast(b.cast(x, ElementType::Int32), ElementType::Float32)), "Cast Cast");
}

TEST_F(Simplify, ComputesEqualNodesOnce) {
  EXPECT_EQ(simplified(b.binary(Add, b.unary(Elu, x, 1, 1), b.unary(Elu, x, 1, 1))), "Elu Add");
  EXPECT_EQ(simplified(b.binary(Add, b.unary(Elu, x, 1, 1), b.unary(Elu, x, 2, 1))), "Elu Elu Add");
}

TEST_F(Simplify, MergesChains) {
  const ValueId channels_last = b.transpose(b.relu(x), {0, 2, 3, 1});
  EXPECT_EQ(simplified(b.transpose(channels_last, {0, 3, 1, 2})), "Clip");
  EXPECT_EQ(simplified(b.transpose(channels_last, {1, 0, 3, 2})), "Clip Transpose");
  EXPECT_EQ(simplified(b.reshape(b.reshape(b.relu(x), {120}), {1, 4, 5, 6})), "Clip");
  EXPECT_EQ(simplified(b.add(op::Take{2, {7, 3, 2}}, {pad_rows(x, 9)})), "Take");
  EXPECT_EQ(simplified(b.add(op::Take{2, {7, -1, 2}, 1}, {pad_rows(x, 9)})), "Take Take");
  EXPECT_EQ(simplified(b.binary(Min, b.relu(x), number(6))), "Clip");
  EXPECT_EQ(simplified(b.unary(Clip, b.relu(x), -3, -2)), "Clip");
}

TEST_F(Simplify, BroadcastsInsteadOfExpanding) {
  const ValueId expanded = b.add(op::Take{3, Shape(6, 0)}, {b.add(op::Window{{}, {{3, {{{0, 1}, {1, 1}}}}}}, {x})});
  EXPECT_EQ(simplified(times(x, expanded)), "Window Mul");
  EXPECT_EQ(simplified(scale(expanded, 2)), "Window Take Mul");
}

TEST_F(Simplify, FoldsOnlyZeroPaddingIntoAConvolution) {
  EXPECT_EQ(simplified(conv(pad_rows(x, 0))), "Conv");
  EXPECT_EQ(simplified(conv(b.relu(pad_rows(x, -1)))), "Clip Conv");
  EXPECT_EQ(simplified(conv(pad_rows(x, 1))), "Take Conv");
  EXPECT_EQ(simplified(conv(b.add(op::Take{2, {1, 0, 1, 2, 3, 4}}, {x}))), "Take Conv");
}

TEST_F(Simplify, FoldedPaddingStillCountsAsWork) {
  b.output(conv(pad_rows(x, 0)));
  Graph graph = b.finish();
  simplify(graph);
  EXPECT_EQ(std::get<op::Conv>(graph.nodes[0].operation).original_macs, 7 * 6 * 8);
}

TEST_F(Simplify, FoldsPaddingThatCannotWinAMaximum) {
  const op::Window pool{op::Reduction::Max, {{2, {{{0}, {1}, {2}}, {{6}, {7}}}}}};
  EXPECT_EQ(simplified(b.add(pool, {pad_rows(x, -INFINITY)})), "Window");
  EXPECT_EQ(simplified(b.add(pool, {pad_rows(b.relu(x), 0)})), "Clip Window");
  EXPECT_EQ(simplified(b.add(pool, {pad_rows(x, 0)})), "Take Window");
}

TEST_F(Simplify, MultipliesOnlyTheSquaresThatTheHostCannotReach) {
  const auto square = [&](ValueId v) { return b.binary(Pow, v, number(2)); };
  const ValueId inner = b.conv({}, {square(conv(square(x))), b.constant({1, 1, 1, 1}, {1e-6F})});
  EXPECT_EQ(simplified(square(inner)), "Pow Conv Mul Conv Pow");
}

TEST_F(Simplify, QuantizationBecomesAClip) {
  const auto round_trip = [&](ValueId step) {
    const ValueId zero = b.constant(Tensor{ElementType::Int8, {}, {}, {-100}});
    return b.add(op::Dequantize{}, {b.add(op::Quantize{}, {x, step, zero}), step, zero});
  };
  EXPECT_EQ(simplified(round_trip(number(0.02F)), 0.0101F), "Clip");
  EXPECT_EQ(simplified(round_trip(b.constant({4, 1, 1}, {0.02F, 0.01F, 0.02F, 0.005F})), 0.0101F), "Max Min");
}

TEST_F(Simplify, RecognizesSiluAndMish) {
  EXPECT_EQ(simplified(times(b.unary(Sigmoid, x), x)), "Silu");
  EXPECT_EQ(simplified(times(x, b.unary(Tanh, b.unary(Log, add(b.unary(Exp, x), 1))))), "Mish");
  const ValueId halved = scale(x, 0.5F);
  EXPECT_EQ(simplified(times(halved, b.unary(Sigmoid, halved))), "Mul Silu");
}

TEST_F(Simplify, RecognizesAChoiceBySign) {
  const auto where = [&](ValueId condition, ValueId yes, ValueId no) {
    return simplified(b.add(op::Select{}, {condition, yes, no}));
  };
  EXPECT_EQ(where(b.binary(Less, number(0), x), x, scale(x, 0.2F)), "LeakyRelu");
  EXPECT_EQ(where(b.binary(LessOrEqual, x, number(0)), scale(x, -3), x), "LeakyRelu");
  EXPECT_EQ(where(b.binary(Less, x, number(0)), number(0), x), "Clip");
  EXPECT_EQ(where(b.binary(Less, number(1), x), x, number(0)), "Less Select");
  EXPECT_EQ(where(b.binary(Less, x, number(0)), x, number(0)), "Less Select");
}

TEST_F(Simplify, DropsOnlyASoftplusThresholdThatChangesNothing) {
  const auto softplus = [&](float beta, float threshold, ValueId beyond) {
    const ValueId steep = scale(x, beta);
    const ValueId curve = divide(b.unary(Softplus, steep), beta);
    return b.add(op::Select{}, {b.binary(Less, number(threshold), steep), beyond, curve});
  };
  EXPECT_EQ(simplified(softplus(1, 20, x)), "Softplus");
  EXPECT_EQ(simplified(softplus(5, 20, x)), "Mul Softplus Div");
  EXPECT_EQ(simplified(times(x, b.unary(Tanh, softplus(1, 20, x)))), "Mish");
  EXPECT_EQ(simplified(softplus(1, 2, x)), "Softplus Less Select");
  EXPECT_EQ(simplified(softplus(5, 20, b.relu(x))), "Clip Mul Softplus Div Less Select");
}

TEST_F(Simplify, RecognizesGeluInEveryOrder) {
  const ValueId gate = add(b.unary(Erf, divide(x, 1.4142135F)), 1);
  EXPECT_EQ(simplified(scale(times(x, gate), 0.5F)), "Gelu");
  EXPECT_EQ(simplified(times(scale(x, 0.5F), gate)), "Gelu");
  EXPECT_EQ(simplified(times(x, scale(gate, 0.5F))), "Gelu");
  const ValueId complement = b.binary(Sub, number(1), b.unary(Erf, scale(scale(x, -1), 0.70710677F)));
  EXPECT_EQ(simplified(times(scale(x, 0.5F), complement)), "Gelu");
  for (const ValueId cube : {b.binary(Pow, x, number(3)), times(times(x, x), x)}) {
    const ValueId curve = b.unary(Tanh, scale(b.binary(Add, x, scale(cube, 0.044715F)), 0.7978846F));
    EXPECT_EQ(simplified(scale(times(x, add(curve, 1)), 0.5F)), "GeluTanh");
  }
}

TEST_F(Simplify, RecognizesHardActivations) {
  EXPECT_EQ(simplified(divide(relu6(add(x, 3)), 6)), "HardSigmoid");
  EXPECT_EQ(simplified(b.relu(b.binary(Min, add(scale(x, 0.2F), 0.5F), number(1)))), "HardSigmoid");
  EXPECT_EQ(simplified(divide(times(x, relu6(add(x, 3))), 6)), "HardSwish");
  EXPECT_EQ(simplified(times(x, scale(relu6(add(x, 3)), 0.16667F)), 1e-3F), "HardSwish");
  EXPECT_EQ(simplified(times(b.unary(HardSigmoid, x, 1.0F / 6, 0.5F), x)), "HardSwish");
  const ValueId shifted = add(scale(x, 2), 1);
  EXPECT_EQ(simplified(times(shifted, divide(relu6(add(shifted, 3)), 6))), "Mul Add HardSwish");
  EXPECT_EQ(simplified(b.binary(Max, scale(x, 0.1F), x)), "LeakyRelu");
}

TEST_F(Simplify, LeavesNearMissesAlone) {
  EXPECT_EQ(simplified(times(x, b.unary(HardSigmoid, x, 0.2F, 0.5F))), "HardSigmoid Mul");
  EXPECT_EQ(simplified(times(x, b.unary(Sigmoid, scale(x, 1.702F)))), "Mul Sigmoid Mul");
  const ValueId positive = b.relu(x);
  EXPECT_EQ(simplified(times(positive, b.unary(Sigmoid, x))), "Clip Sigmoid Mul");
  EXPECT_EQ(simplified(divide(relu6(add(x, 3)), 5)), "Add Clip Div");
  EXPECT_EQ(simplified(b.binary(Max, scale(x, 2), x)), "Mul Max");
}

}  // namespace
}  // namespace systola
