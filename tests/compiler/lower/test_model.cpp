#include "tests/compiler/lower/test_model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/int8/form/form_stages.h"
#include "compiler/int8/reference/evaluate_stages.h"
#include "compiler/ir/evaluate_tiled.h"
#include "graph/interpreter.h"

namespace systola {
namespace {

using NamedTensors = std::map<std::string, Tensor>;

template <typename Evaluate>
void run_part(const Graph& part, NamedTensors& tensors, Evaluate evaluate_part) {
  verify_graph(part);
  std::vector<Tensor> inputs;
  inputs.reserve(part.inputs.size());
  for (const ValueId id : part.inputs) inputs.push_back(tensors.at(part.name(id)));
  const std::vector<Tensor> outputs = evaluate_part(inputs);
  for (size_t i = 0; i < part.outputs.size(); ++i) tensors[part.name(part.outputs[i])] = outputs.at(i);
}

void expect_close(const Tensor& actual, const Tensor& expected, const Graph& graph,
                  const std::function<std::string()>& describe) {
  ASSERT_EQ(actual.shape, expected.shape);
  double largest = 1;
  for (int64_t i = 0; i < expected.size(); ++i) largest = std::max(largest, std::abs(expected.at(i)));
  for (int64_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(actual.at(i), expected.at(i), 1e-4 * largest) << "at " << i << "\n" << print_graph(graph) << describe();
  }
}

}  // namespace

Architecture stock_with(int lanes) { return {.array_size = lanes}; }

Architecture extended_with(int lanes) { return {.array_size = lanes, .accumulator_bits = 48}; }

Architecture int8_with(int lanes) { return {.data_type = DataType::Int8, .array_size = lanes}; }

Tensor TestModel::random_tensor(const Shape& shape, float scale) {
  Tensor tensor{.shape = shape, .floats = std::vector<float>(element_count(shape))};
  std::uniform_real_distribution<float> uniform(-scale, scale);
  for (float& value : tensor.floats) value = uniform(random_);
  return tensor;
}

ValueId TestModel::weights(const Shape& shape, float scale) { return constant(random_tensor(shape, scale)); }

ValueId TestModel::same_conv(ValueId x, int64_t outputs, int64_t kernel, int64_t stride, int64_t groups) {
  const size_t axes = shape(x).size() - 2;
  Shape weights_shape{outputs, shape(x)[1] / groups};
  weights_shape.resize(axes + 2, kernel);
  const Shape pads(axes, kernel / 2);
  return conv({.groups = groups, .strides = Shape(axes, stride), .pads_before = pads},
              {x, weights(weights_shape, 0.5), weights({outputs})}, pads);
}

ValueId TestModel::pool(ValueId x, op::Reduction reduction, int64_t size, int64_t stride, int64_t pad) {
  op::Window window{reduction};
  const Shape sizes = shape(x);
  for (int axis = 2; axis < std::ssize(sizes); ++axis) {
    auto& windows = window.axes.emplace_back(op::AxisWindows{axis}).windows;
    for (int64_t start = -pad; start + size <= sizes[axis] + pad; start += stride) {
      const int64_t first = std::max<int64_t>(start, 0);
      const int64_t end = std::min(start + size, sizes[axis]);
      windows.emplace_back();
      for (int64_t i = first; i < end; ++i) windows.back().push_back({i, 1 / static_cast<float>(end - first)});
    }
  }
  return add(window, {x});
}

ValueId TestModel::slice(ValueId x, int axis, int64_t first, int64_t count, int64_t step) {
  op::Take take{axis};
  for (int64_t i = 0; i < count; ++i) take.indices.push_back(first + i * step);
  return add(take, {x});
}

ValueId TestModel::normalize(ValueId x) {
  Shape per_channel(shape(x).size() - 1, 1);
  per_channel[0] = shape(x)[1];
  const ValueId scaled = binary(op::BinaryFunction::Mul, x, weights(per_channel));
  return binary(op::BinaryFunction::Add, scaled, weights(per_channel));
}

std::vector<Tensor> TestModel::random_inputs() {
  std::vector<Tensor> inputs;
  for (const ValueId id : graph().inputs) {
    const Tensor reals = random_tensor(shape(id), 2);
    inputs.push_back(evaluate(op::Cast{}, {&reals}, graph().values[id].type));
  }
  return inputs;
}

void TestModel::check_parts(
    const Partition& parts,
    const std::function<std::vector<Tensor>(const Graph&, const std::vector<Tensor>&)>& evaluate_array,
    const std::function<std::string()>& describe) {
  NamedTensors tensors;
  const std::vector<Tensor> inputs = random_inputs();
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph().name(graph().inputs[i])] = inputs[i];
  for (const Part& part : parts.parts) {
    run_part(part.graph, tensors, [&](const auto& values) {
      return part.is_on_array ? evaluate_array(part.graph, values) : interpret(part.graph, values);
    });
  }
  const std::vector<Tensor> expected = interpret(graph(), inputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    expect_close(tensors.at(graph().name(graph().outputs[i])), expected[i], graph(), describe);
  }
}

TiledNetwork TestModel::check(const Architecture& arch, Tune tune, bool host_ops) {
  const Target target(arch, {}, tune);
  TiledNetwork network;
  const auto evaluate_array = [&](const Graph& part, const std::vector<Tensor>& inputs) {
    verify_tiled(network = lower(part, target));
    return evaluate_tiled(network, inputs);
  };
  check_parts(partition(graph(), target, host_ops ? HostOps::Anywhere : HostOps::Never), evaluate_array,
              [&] { return print_tiled(network); });
  return network;
}

int8::StageNetwork TestModel::check_stages(int lanes, HostOps host_ops) {
  const Target target(int8_with(lanes));
  int8::StageNetwork network;
  const auto evaluate_array = [&](const Graph& part, const std::vector<Tensor>& inputs) {
    EXPECT_TRUE(network.stages.empty()) << "a host step splits the model";
    TiledNetwork tiled = lower(part, target);
    verify_tiled(tiled);
    int8::verify_stages(network = int8::form_stages(std::move(tiled), target));
    return int8::evaluate_stages(network, inputs);
  };
  check_parts(partition(graph(), target, host_ops), evaluate_array, [&] { return int8::print_stages(network); });
  return network;
}

int8::StageNetwork TestModel::check_stages(ValueId result, int lanes, HostOps host_ops) {
  output(result, "y");
  return check_stages(lanes, host_ops);
}

TiledNetwork TestModel::check(ValueId result, int lanes, Tune tune) {
  output(result, "y");
  return check(stock_with(lanes), tune, false);
}

std::vector<std::string> operators_of(const TiledNetwork& network) {
  std::vector<std::string> operators;
  operators.reserve(network.layers.size());
  for (const TiledLayer& layer : network.layers) operators.push_back(layer.outline.operators);
  return operators;
}

std::string works_of(const int8::StageNetwork& network) {
  std::string letters;
  for (const int8::Stage& stage : network.stages) letters += "TCFML"[static_cast<int>(stage.work)];
  return letters;
}

int64_t array_vectors(const TiledLayer& layer) {
  int64_t vectors = 0;
  for (const std::vector<Product>& products : layer.contraction.products) {
    for (const Product& product : products) {
      for (const Run& run : layer.outline.taps[product.source.tap].runs) vectors += run.count;
    }
  }
  return vectors;
}

}  // namespace systola
