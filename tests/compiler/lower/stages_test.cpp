// Which stages of the 8-bit core the usual layers become.

#include <gtest/gtest.h>

#include "support/error.h"
#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

constexpr int kLanes = 4;

class Stages : public testing::Test, protected TestModel {
 protected:
  std::string works(ValueId result) { return works_of(check_stages(result, kLanes)); }

  ValueId x_ = input("x", {1, 8, 5, 5});
};

TEST_F(Stages, ResidualBlockRidesInTheDrain) {
  EXPECT_EQ(works(relu(binary(Add, normalize(same_conv(x_, 8, 3)), x_))), "T");
}

TEST_F(Stages, SubtractionAndSlopeRideInTheDrain) {
  EXPECT_EQ(works(unary(LeakyRelu, normalize(binary(Sub, same_conv(x_, 8, 1), x_)), 0.1F)), "T");
}

TEST_F(Stages, CurveRidesInTheDrain) {
  EXPECT_EQ(works(binary(Mul, unary(Silu, same_conv(x_, 5, 1)), constant({}, {-3}))), "T");
}

TEST_F(Stages, AdditionAfterACurveGoesToTheWindowEngine) {
  EXPECT_EQ(works(binary(Add, unary(Silu, same_conv(x_, 8, 1)), x_)), "TF");
}

TEST_F(Stages, DepthwiseConvolutionIsAFilter) { EXPECT_EQ(works(unary(HardSwish, same_conv(x_, 8, 3, 2, 8))), "F"); }

TEST_F(Stages, DepthwiseConvolutionBringsItsChannelsIntoTheirLanes) {
  output(same_conv(x_, 16, 3, 1, 8), "doubled");
  EXPECT_EQ(works(same_conv(slice(x_, 1, 1, 6), 6, 3, 1, 6)), "TFTF");
}

TEST_F(Stages, SumOfDepthwiseAndDenseUsesBothUnits) {
  EXPECT_EQ(works(binary(Add, same_conv(x_, 8, 3, 1, 8), same_conv(x_, 8, 1))), "FT");
}

TEST_F(Stages, SqueezeAndExciteLeavesTheArrayOnlyItsProducts) {
  const ValueId gate = unary(Sigmoid, same_conv(relu(same_conv(pool(x_, op::Reduction::Sum, 5, 1), 3, 1)), 8, 1));
  EXPECT_EQ(works(binary(Mul, x_, gate)), "FTTF");
}

TEST_F(Stages, ConcatOfWholeBlocksCostsNothing) {
  EXPECT_EQ(works(same_conv(add(op::Concat{1}, {x_, slice(x_, 1, 4, 4)}), 8, 3)), "T");
}

TEST_F(Stages, MaxPoolLeavesOutItsPadding) {
  const int8::StageNetwork network = check_stages(pool(x_, op::Reduction::Max, 3, 2, 1), kLanes);
  ASSERT_EQ(works_of(network), "M");
  int pairs = 0;
  for (const Tap& tap : network.stages[0].outline.taps) {
    for (const systola::Run& run : tap.runs) pairs += run.count;
  }
  EXPECT_EQ(pairs, 7 * 7);
}

TEST_F(Stages, MinimumIsAMaximumOfNegatives) { EXPECT_EQ(works(pool(x_, op::Reduction::Min, 2, 2)), "FM"); }

TEST_F(Stages, LayerGoesOnWithFewerChannelsThanItStored) {
  const ValueId sums = same_conv(x_, 8, 1);
  output(sums, "sums");
  EXPECT_EQ(works(relu(slice(sums, 1, 0, 6))), "TF");
}

TEST_F(Stages, VerifierShowsTheStageAtFault) {
  int8::StageNetwork network = check_stages(relu(same_conv(x_, 5, 1)), kLanes);
  EXPECT_NE(print_stages(network).find("array: 4 products of 4 tiles"), std::string::npos) << print_stages(network);
  network.stages[0].high.back() = 1;
  EXPECT_THROW(verify_stages(network), InternalError);
}

}  // namespace
}  // namespace systola
