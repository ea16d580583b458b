#include "compiler/quantize/ranges/bounds.h"

#include <gtest/gtest.h>

#include "graph/builder.h"
#include "runtime/batch.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

class BoundsTest : public testing::Test {
 protected:
  ValueId scalar(float value) { return builder_.constant({}, {value}); }
  ValueId floats(ElementType element) {
    return builder_.cast(builder_.input("x", {1, 4}, element), ElementType::Float32);
  }

  /// As the step after the builder's sees them.
  Bounds bounds_of(ValueId y) {
    builder_.output(y, "y");
    const Graph graph = builder_.finish();
    BoundsTracker tracker(types_of(graph, graph.inputs));
    tracker.follow(graph);
    GraphBuilder next;
    next.output(next.relu(next.input("y", graph.shape(graph.outputs[0]))));
    return tracker.follow(next.finish()).at(0);
  }

  void expect_bounds(ValueId y, double low, double high, bool is_tight) {
    const Bounds bounds = bounds_of(y);
    EXPECT_NEAR(bounds.low, low, 1e-5);
    EXPECT_NEAR(bounds.high, high, 1e-5);
    EXPECT_EQ(bounds.is_tight, is_tight);
  }

  ValueId root_mean_square(ValueId x, const std::vector<op::WindowTap>& taps) {
    const ValueId mean = builder_.add(op::Window{op::Reduction::Sum, {{1, {taps}}}}, {builder_.binary(Mul, x, x)});
    return builder_.unary(Sqrt, builder_.binary(Add, mean, scalar(1e-6F)));
  }

  GraphBuilder builder_;
};

TEST_F(BoundsTest, BytesKeepTheirsThroughMovesAndConstants) {
  const ValueId padded = builder_.add(op::Take{1, {3, -1, 0}}, {floats(ElementType::Uint8)});
  expect_bounds(builder_.binary(Div, builder_.binary(Sub, padded, scalar(55)), scalar(-0.5F)), -400, 110, true);
}

TEST_F(BoundsTest, WideIntegersHaveNone) {
  const Bounds bounds = bounds_of(floats(ElementType::Int64));
  EXPECT_GT(bounds.high, 1e30);
  EXPECT_FALSE(bounds.is_tight);
}

TEST_F(BoundsTest, AnIntegerThatMayWrapCanBeAnywhereInItsType) {
  const ValueId wrapped = builder_.cast(floats(ElementType::Uint8), ElementType::Int8);
  expect_bounds(builder_.cast(wrapped, ElementType::Float32), -128, 127, false);
}

TEST_F(BoundsTest, AMaskIsNotTight) {
  expect_bounds(builder_.binary(Mul, floats(ElementType::Bool), scalar(-1e4F)), -1e4, 0, false);
}

TEST_F(BoundsTest, SoftmaxGivesProbabilities) {
  expect_bounds(builder_.add(op::Softmax{1}, {floats(ElementType::Float32)}), 0, 1, false);
}

TEST_F(BoundsTest, CurvesCoverTheirDips) {
  const ValueId x = builder_.binary(Mul, builder_.unary(Tanh, floats(ElementType::Float32)), scalar(3));
  expect_bounds(builder_.unary(HardSwish, x), -0.375, 3, false);
}

TEST_F(BoundsTest, ADivisorThatMayBeZeroEndsThem) {
  EXPECT_GT(bounds_of(builder_.binary(Div, scalar(1), floats(ElementType::Int8))).high, 1e30);
}

TEST_F(BoundsTest, ANormalisedValueIsAtMostTheRootOfTheCount) {
  const ValueId x = floats(ElementType::Float32);
  const ValueId root = root_mean_square(x, {{0, 0.25F}, {1, 0.25F}, {2, 0.25F}, {3, 0.25F}});
  expect_bounds(builder_.binary(Div, x, root), -2, 2, false);
}

TEST_F(BoundsTest, ButOnlyIfItIsAmongTheTerms) {
  const ValueId x = floats(ElementType::Float32);
  EXPECT_GT(bounds_of(builder_.binary(Div, x, root_mean_square(x, {{0, 0.5F}, {1, 0.5F}}))).high, 1e30);
}

}  // namespace
}  // namespace systola
