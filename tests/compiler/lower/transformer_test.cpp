// Attention and normalisation as stages of the 8-bit core.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "support/error.h"
#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

constexpr float kLowest = std::numeric_limits<float>::lowest();

class Transformer : public TestModel {
 public:
  ValueId number(float value) { return constant({}, {value}); }
  ValueId product(ValueId a, ValueId b) { return add(op::MatMul{}, {a, b}); }
  ValueId linear(ValueId x, int64_t outputs) {
    return binary(Add, product(x, weights({shape(x).back(), outputs}, 0.4F)), weights({outputs}));
  }
  ValueId last_softmax(ValueId x) { return add(op::Softmax{rank(x) - 1}, {x}); }

  ValueId swap_last(ValueId x) {
    std::vector<int> axes(rank(x));
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[axes.size() - 2], axes.back());
    return transpose(x, axes);
  }

  /// A sum is a mean unless `averages` is false.
  ValueId reduce(ValueId x, const std::vector<int>& axes, op::Reduction reduction = op::Reduction::Sum,
                 bool averages = true) {
    op::Window window{reduction};
    for (const int axis : axes) {
      const int64_t size = shape(x)[axis];
      auto& taps = window.axes.emplace_back(op::AxisWindows{axis}).windows.emplace_back();
      for (int64_t i = 0; i < size; ++i) taps.push_back({i, averages ? 1 / static_cast<float>(size) : 1});
    }
    return add(window, {x});
  }

  ValueId divide_by_rms(ValueId x, const std::vector<int>& axes) {
    return binary(Div, x, unary(Sqrt, binary(Add, reduce(binary(Pow, x, number(2)), axes), number(1e-5F))));
  }
  ValueId standardize(ValueId x, const std::vector<int>& axes) {
    return divide_by_rms(binary(Sub, x, reduce(x, axes)), axes);
  }

  /// Self-attention over x [batch, tokens, features]. `weigh` turns the scores into weights.
  ValueId attend(ValueId x, int64_t heads, int64_t size, const std::function<ValueId(ValueId)>& weigh) {
    const Shape in = shape(x);
    const auto split = [&] {
      return transpose(reshape(linear(x, heads * size), {in[0], in[1], heads, size}), {0, 2, 1, 3});
    };
    const ValueId queries = binary(Mul, split(), number(0.5F));
    const ValueId keys = binary(Div, swap_last(split()), number(2));
    const ValueId values = split();
    const ValueId mixed = product(weigh(product(queries, keys)), values);
    return linear(reshape(transpose(mixed, {0, 2, 1, 3}), {in[0], in[1], heads * size}), in[2]);
  }
  ValueId attend(ValueId x, int64_t heads, int64_t size) {
    return attend(x, heads, size, [&](ValueId scores) { return last_softmax(scores); });
  }

  ValueId guard(ValueId weights) {
    const ValueId is_nan = binary(Equal, binary(Equal, weights, weights), cast(number(0), ElementType::Bool));
    return add(op::Select{}, {is_nan, number(0), weights});
  }

  /// Hides some keys from each of 6 queries, and all of them from the last.
  ValueId run_time_condition() {
    return binary(Less, input("mask", {1, 1, 6, 6}), constant({6, 1}, {3, 1.5F, 1, 0.5F, 0, -3}));
  }
};

TEST(Transformers, ProductsOfActivationsTakeEitherSideTransposed) {
  for (int form = 0; form < 16; ++form) {
    SCOPED_TRACE(form);
    Transformer model;
    // A product with weights fixes what lies in the lanes.
    const auto side = [&](const char* name, int64_t batch, int64_t rows, int64_t columns, bool is_transposed) {
      if (is_transposed) std::swap(rows, columns);
      const ValueId x = model.linear(model.input(name, {batch, 3, rows, 2}), columns);
      return is_transposed ? model.swap_last(x) : x;
    };
    const ValueId a = side("a", form & 1 ? 1 : 2, 9, 13, (form & 2) != 0);
    const ValueId b = side("b", form & 4 ? 1 : 2, 13, 10, (form & 8) != 0);
    const std::string works = works_of(model.check_stages(model.product(a, b), 4));
    // Two products with weights, a transposition for each side that needs one, and the product itself.
    EXPECT_EQ(works.size(), 3U + ((form & 2) != 0 ? 1 : 0) + ((form & 8) == 0 ? 1 : 0)) << works;
  }
}

TEST(Transformers, HeadsOfAnySizeSuitAnyLanes) {
  for (const int lanes : {3, 4, 8, 16}) {
    for (const int64_t size : {1, 4, 6, 8}) {
      for (const int64_t tokens : {1, 7, 33}) {
        SCOPED_TRACE(testing::Message() << lanes << " lanes, heads of " << size << ", " << tokens << " tokens");
        Transformer model;
        model.check_stages(model.attend(model.input("x", {tokens == 7 ? 5 : 1, tokens, 5}), 3, size), lanes);
      }
    }
  }
}

TEST(Transformers, AttentionGoesHeadByHeadWithTheQueriesAsPixels) {
  Transformer model;
  const int8::StageNetwork network = model.check_stages(model.attend(model.input("x", {1, 70, 8}), 2, 8), 8);
  // The keys, the values, their transposes and the queries; then scores, maximum, exponentials, sum and product for
  // each head.
  ASSERT_EQ(works_of(network),
            "TTCCT"
            "CLFTC"
            "CLFTC"
            "T");
  for (size_t index = 5; index < network.stages.size(); ++index) EXPECT_EQ(network.stages[index].outline.pixels, 70);
}

TEST(Transformers, WeightsMayStandOnTheRight) {
  Transformer model;
  const ValueId maps = model.reshape(model.same_conv(model.input("x", {1, 6, 8, 9}), 32, 1), {1, 2, 16, 72});
  const ValueId queries = model.binary(Mul, model.slice(maps, 2, 0, 4), model.number(0.5F));
  const ValueId scores = model.product(model.swap_last(queries), model.slice(maps, 2, 4, 4));
  const ValueId mixed = model.product(model.slice(maps, 2, 8, 8), model.swap_last(model.last_softmax(scores)));
  const std::string works = works_of(model.check_stages(model.same_conv(model.reshape(mixed, {1, 16, 8, 9}), 4, 1), 8));
  EXPECT_EQ(works,
            "TCC"
            "TCLFTC"
            "TCLFTC"
            "T");
}

TEST(Transformers, ConstantMasksNeedNoHost) {
  for (const float hidden : {-1e4F, -1e9F, kLowest, -INFINITY}) {
    SCOPED_TRACE(hidden);
    Transformer model;
    std::vector<float> causal;
    for (int i = 0; i < 36; ++i) causal.push_back(i % 6 > i / 6 ? hidden : 0);
    const auto weigh = [&](ValueId scores) {
      return model.guard(model.last_softmax(model.binary(Add, scores, model.constant({6, 6}, causal))));
    };
    EXPECT_EQ(works_of(model.check_stages(model.attend(model.input("x", {1, 6, 4}), 1, 4, weigh), 4)), "TTCTCLFTCT");
  }
}

TEST(Transformers, HostBuildsMasksBeforeTheOnlyProgram) {
  for (const bool adds : {false, true}) {
    for (const float hidden : {kLowest, -INFINITY}) {
      SCOPED_TRACE(testing::Message() << hidden << (adds ? " added" : " filled in"));
      Transformer model;
      const ValueId seen = model.run_time_condition();
      const auto weigh = [&](ValueId scores) {
        const ValueId chosen = model.add(op::Select{}, {seen, adds ? model.number(0) : scores, model.number(hidden)});
        return model.guard(model.last_softmax(adds ? model.binary(Add, chosen, scores) : chosen));
      };
      const ValueId y = model.attend(model.attend(model.input("x", {2, 6, 4}), 8, 2, weigh), 8, 2, weigh);
      // Both layers share the mask, and the factors that silence a hidden query.
      EXPECT_EQ(model.check_stages(y, 4, HostOps::Anywhere).inputs.size(), std::isinf(hidden) ? 3U : 2U);
    }
  }
}

TEST(Transformers, MaskReachesItsSoftmaxThroughScalesAndReshapes) {
  Transformer model;
  const ValueId mask = model.add(op::Select{}, {model.run_time_condition(), model.number(0), model.number(kLowest)});
  const auto weigh = [&](ValueId scores) {
    const ValueId biased = model.binary(Add, model.binary(Add, scores, model.weights({12, 6, 6})), mask);
    const ValueId scaled = model.binary(Mul, model.unary(Clip, biased, -3e38F, INFINITY), model.number(0.5F));
    return model.reshape(model.last_softmax(model.reshape(scaled, {12, 6, 6})), {1, 12, 6, 6});
  };
  model.check_stages(model.attend(model.input("x", {1, 6, 4}), 12, 2, weigh), 4, HostOps::Anywhere);
}

TEST(Transformers, SoftmaxRunsAlongAnyAxis) {
  for (int form = 0; form < 8; ++form) {
    SCOPED_TRACE(form);
    Transformer model;
    const ValueId x = model.same_conv(model.input("x", {2, 3, 5, 9}), 7, 1);
    model.check_stages(model.add(op::Softmax{form / 2, form % 2 == 1}, {x}), 4);
  }
}

TEST(Transformers, SoftmaxInPrimitivesIsRecognised) {
  Transformer model;
  const ValueId x = model.input("x", {5, 9});
  const ValueId raised = model.unary(Exp, model.binary(Sub, x, model.reduce(x, {1}, op::Reduction::Max)));
  const ValueId y = model.binary(Div, raised, model.reduce(raised, {1}, op::Reduction::Sum, false));
  EXPECT_EQ(works_of(model.check_stages(y, 4)), "LFTF");
}

TEST(Transformers, LayerNormTakesFiveStages) {
  Transformer model;
  const ValueId scaled = model.binary(Mul, model.standardize(model.input("x", {1, 7, 10}), {2}), model.weights({10}));
  EXPECT_EQ(works_of(model.check_stages(model.binary(Add, scaled, model.weights({10})), 4, HostOps::AtEnds)), "TTFTT");
}

TEST(Transformers, NormsKeepTheChannelsInTheLanes) {
  const std::vector<std::pair<Shape, std::vector<int>>> norms{{{2, 12, 5, 6}, {1}},
                                                              {{2, 12, 5, 6}, {2, 3}},
                                                              {{2, 12, 5, 6}, {1, 2, 3}},
                                                              {{2, 3, 120}, {2}},
                                                              {{2, 1, 360}, {2}}};
  for (const auto& [shape, axes] : norms) {
    SCOPED_TRACE(to_string(shape));
    Transformer model;
    const ValueId x = model.reshape(model.same_conv(model.input("x", {2, 3, 5, 6}), 12, 1), shape);
    const ValueId y = model.same_conv(model.reshape(model.standardize(x, axes), {2, 12, 5, 6}), 4, 1);
    for (const TiledBuffer& buffer : model.check_stages(y, 4, HostOps::Anywhere).buffers) {
      EXPECT_LE(buffer.vectors(), 2 * 3 * 30) << buffer.name;
    }
  }
}

TEST(Transformers, NormsOfHeadsAndOfLengthRunOnTheCore) {
  Transformer model;
  const ValueId heads = model.reshape(model.linear(model.input("x", {1, 5, 3}), 12), {1, 5, 2, 6});
  const ValueId x = model.divide_by_rms(model.transpose(model.divide_by_rms(heads, {3}), {0, 2, 1, 3}), {3});
  const ValueId squares = model.reduce(model.binary(Pow, x, model.number(2)), {3}, op::Reduction::Sum, false);
  const ValueId length = model.unary(Clip, model.binary(Pow, squares, model.number(0.5F)), 1e-12F, INFINITY);
  model.check_stages(model.linear(model.binary(Div, x, length), 3), 4, HostOps::Anywhere);
}

TEST(Transformers, RotationKeepsEachHeadInTheLanes) {
  Transformer model;
  const ValueId x =
      model.transpose(model.reshape(model.linear(model.input("x", {1, 5, 3}), 16), {1, 5, 2, 8}), {0, 2, 1, 3});
  const ValueId negated = model.binary(Mul, model.slice(x, 3, 4, 4), model.number(-1));
  const ValueId partners = model.add(op::Concat{3}, {negated, model.slice(x, 3, 0, 4)});
  const ValueId turned = model.binary(Add, model.binary(Mul, x, model.weights({5, 8})),
                                      model.binary(Mul, partners, model.weights({5, 8})));
  for (const TiledBuffer& buffer : model.check_stages(model.product(turned, model.swap_last(x)), 8).buffers) {
    EXPECT_LE(buffer.vectors(), 2 * 5) << buffer.name;
  }
}

TEST(Transformers, HostDecodesWhatHasOneChannel) {
  Transformer model;
  const ValueId distances = model.reshape(model.same_conv(model.input("x", {1, 3, 4, 1100}), 1, 1), {1, 4, 1100});
  const ValueId sizes = model.binary(Sub, model.slice(distances, 1, 2, 2), model.slice(distances, 1, 0, 2));
  model.output(model.add(op::Concat{1}, {sizes, distances}), "y");
  EXPECT_EQ(model.check_stages(4, HostOps::AtEnds).stages.size(), 1U);
  EXPECT_EQ(model.check_stages(4).outputs.at(0).port.channel_axis, 1);
}

TEST(Transformers, TensorsDivideAndTheLargestChannelIsFound) {
  Transformer model;
  const ValueId x = model.linear(model.input("x", {6, 3}), 7);
  const ValueId divisor = model.binary(Add, model.unary(Abs, x), model.number(1));
  model.output(model.binary(Div, model.weights({7}), divisor), "inverse");
  model.output(model.reduce(x, {0, 1}, op::Reduction::Max), "largest");
  model.check_stages(model.binary(Div, x, model.reduce(divisor, {1}, op::Reduction::Max)), 4);
}

TEST(Transformers, LastSoftmaxAndLogarithmsGoToTheHostIfItMayHelp) {
  Transformer model;
  const ValueId x = model.linear(model.input("x", {2, 6}), 6);
  model.output(model.last_softmax(model.linear(model.unary(Log, model.unary(Softplus, x)), 5)), "y");
  const auto places = [&](HostOps host_ops) {
    std::string letters;
    for (const Part& part : partition(model.graph(), Target(int8_with(4)), host_ops).parts) {
      letters += part.is_on_array ? 'A' : 'H';
    }
    return letters;
  };
  EXPECT_EQ(places(HostOps::Anywhere), "AHAH");
  EXPECT_EQ(places(HostOps::AtEnds), "AH");
  EXPECT_EQ(places(HostOps::Never), "A");
}

TEST(Transformers, OlderArraysLeaveAttentionToTheHost) {
  Transformer model;
  model.output(model.attend(model.input("x", {1, 6, 4}), 2, 4), "y");
  model.check(extended_with(4));
  EXPECT_THROW(partition(model.graph(), Target(extended_with(4)), HostOps::AtEnds), UserError);
}

}  // namespace
}  // namespace systola
