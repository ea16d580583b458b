#include <gtest/gtest.h>

#include <cmath>

#include "graph/builder.h"
#include "graph/graph_json.h"
#include "graph/interpreter.h"
#include "graph/macs.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

using enum op::BinaryFunction;
using enum op::UnaryFunction;

Tensor floats(Shape shape, std::vector<float> values) {
  return {ElementType::Float32, std::move(shape), std::move(values), {}};
}

Tensor integers(ElementType element, std::vector<int64_t> values) {
  return {element, {std::ssize(values)}, {}, std::move(values)};
}

/// What an operation makes of constants.
Tensor folded(const Operation& operation, const std::vector<Tensor>& inputs, const TensorType& stated = {}) {
  GraphBuilder builder;
  std::vector<ValueId> ids;
  for (const Tensor& input : inputs) ids.push_back(builder.constant(input));
  return *builder.graph().constant(builder.add(operation, ids, stated));
}

Graph classifier() {
  GraphBuilder builder;
  const ValueId x = builder.input("x", {1, 1, 4});
  const ValueId y = builder.conv({.strides = {2}, .pads_before = {1}}, {x, builder.constant({1, 1, 2}, {10, 1})}, {1});
  builder.output(builder.relu(y), "y");
  builder.output(builder.add(op::TopIndices{2}, {y}), "best");
  return builder.finish();
}

std::string replaced(std::string text, const std::string& old_text, const std::string& new_text) {
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

TEST(Graph, PrintsOneNodeALine) {
  EXPECT_EQ(print_graph(classifier()),
            "input x: [1,1,4]\n"
            "Conv: [1,1,3] = Conv(x, constant[1,1,2]) groups=1 strides=[2] dilations=[1] pads_before=[1]\n"
            "y: [1,1,3] = Clip(Conv) beta=inf\n"
            "best: int64[1,1,1] = TopIndices(Conv) axis=2 largest=true\n"
            "output y\noutput best\n");
}

TEST(Graph, NamesStayTextInDot) {
  GraphBuilder builder;
  builder.output(builder.relu(builder.input("a\"]; evil\\\n&lt;", {1})));
  EXPECT_NE(graph_to_dot(builder.graph()).find(R"(label="a\"]; evil\\ &amp;lt;"];)"), std::string::npos);
}

TEST(Graph, VerifierFindsEachKindOfDamage) {
  EXPECT_NO_THROW(verify_graph(classifier()));
  const std::vector<void (*)(Graph&)> damages = {
      [](Graph& graph) { std::swap(graph.nodes[0], graph.nodes[1]); },
      [](Graph& graph) { graph.nodes[1].inputs = {99}; },
      [](Graph& graph) { graph.nodes[1].result = graph.nodes[0].result; },
      [](Graph& graph) { graph.values[graph.outputs[0]].type.shape = {3}; },
      [](Graph& graph) { graph.values[graph.outputs[1]].type.element = ElementType::Float32; },
      [](Graph& graph) { graph.values[graph.outputs[0]].type.name = "x"; },
      [](Graph& graph) { std::get<op::Conv>(graph.nodes[0].operation).strides = {0}; },
  };
  for (const auto damage : damages) {
    Graph graph = classifier();
    damage(graph);
    EXPECT_THROW(verify_graph(graph), InternalError);
  }
}

TEST(Graph, RemovesUnusedNodesButKeepsInputs) {
  GraphBuilder builder;
  builder.binary(Add, builder.input("unread", {2}), builder.constant({2}, {1, 2}));
  builder.output(builder.unary(Tanh, builder.input("x", {2})), "y");
  Graph graph = builder.finish();
  remove_unused(graph);
  EXPECT_EQ(print_graph(graph), "input unread: [2]\ninput x: [2]\ny: [2] = Tanh(x)\noutput y\n");
  EXPECT_EQ(graph.values.size(), 3);
}

TEST(Graph, CountsNoProductsWithPadding) {
  const op::Conv conv{.strides = {2, 1}, .dilations = {1, 2}, .pads_before = {1, 2}};
  // Rows pair up 2 + 3 + 2 times, and columns 2 + 2 + 2 + 2.
  EXPECT_EQ(count_macs(conv, {1, 3, 5, 4}, {6, 3, 3, 3}, {1, 6, 3, 4}), 6 * 3 * 7 * 8);
}

TEST(Interpreter, RunsAGraphAndChecksItsInputs) {
  const std::vector<Tensor> outputs = interpret(classifier(), {floats({1, 1, 4}, {-1, 2, 3, 4})});
  EXPECT_EQ(outputs[0].floats, std::vector<float>({0, 23, 40}));
  EXPECT_EQ(outputs[1].integers, std::vector<int64_t>({2}));
  EXPECT_REFUSAL(interpret(classifier(), {floats({4}, {1, 2, 3, 4})}), "'x'", "[1,1,4]");
  EXPECT_REFUSAL(interpret(classifier(), {}), "1 input");
}

TEST(Interpreter, IntegersWrapAndNeverTrap) {
  const Tensor bytes = integers(ElementType::Int8, {100, -128});
  EXPECT_EQ(folded(op::Binary{Add}, {bytes, bytes}).integers, std::vector<int64_t>({-56, 0}));
  const Tensor least = integers(ElementType::Int64, {INT64_MIN});
  EXPECT_EQ(folded(op::Binary{Div}, {least, integers(ElementType::Int64, {-1})}), least);
  EXPECT_EQ(folded(op::Cast{}, {floats({4}, {NAN, -1.9F, 1e30F, -INFINITY})}, {"", ElementType::Int64, {}}).integers,
            std::vector<int64_t>({0, -1, INT64_MAX, INT64_MIN}));
}

TEST(Interpreter, QuantizesToEvenAndSaturates) {
  const Tensor x = floats({4}, {0.25F, 0.75F, 500, -500});
  EXPECT_EQ(folded(op::Quantize{}, {x, floats({}, {0.5F}), integers(ElementType::Uint8, {3})}).integers,
            std::vector<int64_t>({3, 5, 255, 0}));
}

TEST(Interpreter, RefusesAnIndexOutsideItsTable) {
  EXPECT_REFUSAL(folded(op::Lookup{0}, {floats({2}, {1, 2}), integers(ElementType::Int64, {-3})}), "-3", "size 2");
}

TEST(GraphJson, KeepsEveryNumber) {
  GraphBuilder builder;
  const std::vector<float> numbers = {0.1F, -INFINITY, 1e-45F, 3.4028235e38F};
  builder.output(builder.binary(Mul, builder.input("é\"", {4}), builder.constant({4}, numbers)));
  const Graph graph = graph_from_json(graph_to_json(builder.graph()));
  EXPECT_EQ(print_graph(graph), print_graph(builder.graph()));
  EXPECT_EQ(interpret(graph, {floats({4}, {1, 1, 1, 1})})[0].floats, numbers);
}

TEST(GraphJson, KeepsALongTableInEightBytesANumber) {
  constexpr int64_t kCount = 5000;
  std::vector<float> numbers = {0.1F, -INFINITY, 1e-45F};
  while (std::ssize(numbers) < kCount) numbers.push_back(std::sin(static_cast<float>(numbers.size())));
  GraphBuilder builder;
  builder.output(builder.binary(Mul, builder.input("x", {1}), builder.constant({kCount}, numbers)));
  const std::string text = graph_to_json(builder.graph());
  EXPECT_LT(text.size(), 8 * kCount + 1000);
  EXPECT_EQ(interpret(graph_from_json(text), {floats({1}, {1})})[0].floats, numbers);
  EXPECT_REFUSAL(graph_from_json(replaced(text, "3dcccccd", "3dccxccd")), "digits are damaged");
  EXPECT_REFUSAL(graph_from_json(replaced(text, "3dcccccd", "3dcc")), "digits are damaged");
}

TEST(GraphJson, ReadsWhatTheFirstReleaseWrote) {
  const Graph graph = graph_from_json(R"({"inputs": [0], "outputs": [1],
      "values": [{"name": "x", "element": "float32", "shape": [2]}, {"name": "y", "element": "float32", "shape": [2]}],
      "nodes": [{"name": "n", "origin": "Relu", "operation": "Unary", "inputs": [0], "result": 1,
                 "fields": {"function": "Clip", "alpha": 0, "beta": "inf"}}]})");
  EXPECT_EQ(interpret(graph, {floats({2}, {-1, 2})})[0].floats, std::vector<float>({0, 2}));
}

TEST(GraphJson, RefusesDamage) {
  const std::string text = graph_to_json(classifier());
  EXPECT_REFUSAL(graph_from_json(text.substr(0, 50)), "compile the model again");
  EXPECT_REFUSAL(graph_from_json(replaced(text, "\"Clip\"", "\"Clap\"")), "'Clap' is unknown");
  EXPECT_REFUSAL(graph_from_json(replaced(text, "\"axis\":2", "\"axis\":7")), "no axis 7");
  EXPECT_REFUSAL(graph_from_json(replaced(text, "\"axis\":2", "\"axis\":4294967298")), "integer");
  EXPECT_REFUSAL(graph_from_json(replaced(text, "[10.0,1.0]", "[10.0]")), "holds 1 values");
  EXPECT_REFUSAL(graph_from_json(std::string(100000, '[')), "nest");
}

TEST(Interpreter, WalksRowsWhicheverAxesBroadcast) {
  const Shape whole = {2, 3, 4};
  const auto counting = [&](int kept_axes) {
    Tensor tensor{ElementType::Float32, whole};
    for (int axis = 0; axis < 3; ++axis) tensor.shape[axis] = (kept_axes >> axis & 1) != 0 ? whole[axis] : 1;
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.floats.push_back(static_cast<float>(i + 1));
    return tensor;
  };
  const auto element = [](const Tensor& x, int64_t i) {
    return x.floats[(i / 12 % x.shape[0] * x.shape[1] + i / 4 % 3 % x.shape[1]) * x.shape[2] + i % 4 % x.shape[2]];
  };
  for (int axes = 0; axes < 64; ++axes) {
    if ((axes / 8 | axes % 8) != 7) continue;
    const Tensor a = counting(axes / 8);
    const Tensor b = counting(axes % 8);
    const Tensor found = evaluate(op::Binary{op::BinaryFunction::Div}, {&a, &b}, {"", ElementType::Float32, whole});
    for (int64_t i = 0; i < found.size(); ++i) EXPECT_EQ(found.floats[i], element(a, i) / element(b, i)) << axes;
  }
}

TEST(Interpreter, TakesOverNoMemoryThatIsStillRead) {
  GraphBuilder builder;
  const ValueId positive = builder.relu(builder.input("x", {2, 2}));
  builder.output(builder.reshape(positive, {4}), "first");
  builder.output(builder.reshape(positive, {1, 4}), "last");
  Graph graph = builder.finish();
  graph.outputs.push_back(graph.outputs[0]);
  const Tensor flat{ElementType::Float32, {4}, {0, 2, 0, 4}};
  EXPECT_EQ(interpret(graph, {{ElementType::Float32, {2, 2}, {-1, 2, -3, 4}}}),
            (std::vector<Tensor>{flat, {ElementType::Float32, {1, 4}, flat.floats}, flat}));
}

}  // namespace
}  // namespace systola
