// The quick way through a port must give the bits, the warnings and the refusals of the plain one.

#include "runtime/session/host_plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "arch/hidden_score.h"
#include "graph/builder.h"
#include "runtime/batch.h"
#include "runtime/session/port_values.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  float real(float low, float high) { return std::uniform_real_distribution(low, high)(random_); }

  Architecture architecture() {
    using enum DataType;
    constexpr std::array kTypes = {Int8, Int8, Int8, Int8, Fp16Bp8, Fp16Bp8, Fp8Bp4, Fp18Bp10, Fp32Bp16, Float32};
    constexpr std::array kLanes = {2, 5, 8, 12, 16, 24, 32, 64};
    return {kTypes[between(0, kTypes.size() - 1)], kLanes[between(0, kLanes.size() - 1)]};
  }

  Shape shape() { return {between(1, 2), between(1, 9), between(1, 12), between(1, 30)}; }

  Port port(const std::string& name, const Shape& shape, const Architecture& arch) {
    Port port{name, shape, between(0, static_cast<int>(shape.size()) - 1)};
    const PortLayout layout(port, arch.array_size);
    const bool has_digits = arch.data_type == DataType::Int8;
    if (has_digits) port.digits = between(1, 2);
    for (int64_t i = 0; has_digits && i < layout.blocks; ++i) port.zero_points.push_back(between(-128, 127));
    if (!has_digits && between(0, 1) == 0) return port;
    for (int64_t i = 0; i < layout.channels; ++i) {
      port.scales.push_back((between(0, 3) == 0 ? 0.0625F : real(0.02F, 0.1F)) * (between(0, 9) == 0 ? -1.0F : 1.0F));
    }
    if (between(0, 19) == 0) port.scales[0] = 1e-36F;
    return port;
  }

  /// Some values lie in the middle between two words, and some saturate.
  Tensor tensor(const Shape& shape) {
    constexpr std::array kOdd = {0.0F, -0.0F, 1e-42F, 3e38F, -INFINITY, kHiddenScore, 0.09375F, -0x1p-13F};
    Tensor tensor{ElementType::Float32, shape, std::vector<float>(element_count(shape))};
    const bool has_odd_values = between(0, 1) == 0;
    for (float& value : tensor.floats) {
      value = has_odd_values && between(0, 30) == 0 ? kOdd[between(0, kOdd.size() - 1)] : real(-4, 4);
    }
    return tensor;
  }

  Bytes bytes(const Port& port, const Architecture& arch) {
    Vectors vectors(PortLayout(port, arch.array_size).vectors() * arch.array_size);
    for (Scalar& scalar : vectors)
      scalar = static_cast<Scalar>(random_() & (arch.format().is_float() ? ~(1U << 30) : ~0U));
    return arch.format().store(vectors);
  }

  /// The taps of a convolution along one axis, as an axis of their own.
  ValueId fold(GraphBuilder& builder, ValueId x, int axis) {
    Shape shape = builder.shape(x);
    const int taps = between(1, 7);
    const int stride = between(1, 3);
    const int dilation = between(1, 2);
    const int pad = between(0, 3);
    op::Take take{axis};
    for (int64_t first = -pad; first < shape[axis]; first += stride) {
      for (int64_t tap = 0, at = first; tap < taps; ++tap, at += dilation) {
        take.indices.push_back(at >= 0 && at < shape[axis] ? at : -1);
      }
    }
    shape[axis] = std::ssize(take.indices) / taps;
    shape.insert(shape.begin() + axis + 1, taps);
    return builder.reshape(builder.add(take, {x}), shape);
  }

  /// Mostly a move, and now and then something that ends a chain of them.
  ValueId change(GraphBuilder& builder, ValueId x) {
    Shape shape = builder.shape(x);
    const int axis = between(0, builder.rank(x) - 1);
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    op::Take take{axis, std::vector<int64_t>(between(1, 6)), between(0, 2) == 0 ? 1.5F : 0.0F};
    for (int64_t& index : take.indices) index = between(-1, static_cast<int>(shape[axis]) - 1);
    switch (element_count(shape) > 5000 ? between(0, 3) : between(0, 8)) {
      case 0:
      case 1: return builder.transpose(x, order);
      case 2:
        if (axis == 0) return x;
        shape[axis - 1] *= shape[axis];
        shape.erase(shape.begin() + axis);
        return builder.reshape(x, shape);
      case 3: return builder.unary(op::UnaryFunction::Abs, x);
      case 4: return builder.add(take, {x});
      case 5: return builder.add(op::Concat{axis}, {builder.add(take, {x}), x});
      default: return fold(builder, x, axis);
    }
  }

  ValueId changes(GraphBuilder& builder, ValueId x) {
    for (int count = between(0, 4); count > 0; --count) x = change(builder, x);
    return x;
  }

 private:
  std::mt19937 random_;
};

std::vector<uint32_t> bits_of(const Tensor& tensor) {
  std::vector<uint32_t> bits(tensor.floats.size());
  std::ranges::transform(tensor.floats, bits.begin(), [](float value) { return std::bit_cast<uint32_t>(value); });
  return bits;
}

/// The gap between a program with the ports `from` and one with the ports `to`. The model's outputs are `kept`.
HostWork work_of(const std::vector<Port>& from, const Graph& graph, const std::vector<Port>& to,
                 const Architecture& arch, const std::vector<TensorType>& kept = {}) {
  const Metadata metadata{{}, kept, {ProgramStep{{}, from}, HostStep{}, ProgramStep{to}}};
  return divide_host_work(metadata, {graph}, arch).at(1);
}

void expect_packs_alike(const HostPlan& plan, NamedTensors quick, const NamedTensors& plain,
                        const std::vector<Port>& ports, const Architecture& arch) {
  std::map<std::string, Overflow> expected;
  std::map<std::string, Overflow> found;
  plan.compute(quick);
  EXPECT_TRUE(plan.pack(quick, found) == pack_ports(ports, plain, arch, expected));
  for (const Port& port : ports) EXPECT_EQ(found[port.name].describe(""), expected[port.name].describe(""));
}

TEST(HostPlan, PacksAsThePlainStepsDo) {
  int traced = 0;
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Architecture arch = dice.architecture();
    const NamedTensors given = {{"x", dice.tensor(dice.shape())}};
    GraphBuilder builder;
    ValueId x = builder.input("x", given.at("x").shape);
    std::vector<Port> ports;
    for (int count = dice.between(1, 2); count > 0; --count) {
      x = dice.changes(builder, x);
      ports.push_back(dice.port(fmt::format("port{}", count), builder.shape(x), arch));
      builder.output(x, ports.back().name);
    }
    const Graph graph = builder.finish();
    NamedTensors plain = given;
    run_on_host(graph, plain);
    const HostWork work = work_of({}, graph, ports, arch);
    traced += work.packed[0].moves.nodes.empty() ? 0 : 1;
    expect_packs_alike(HostPlan(work, arch), given, plain, ports, arch);
  }
  EXPECT_GT(traced, 150);
}

TEST(HostPlan, UnpacksAsThePlainStepsDo) {
  int joined = 0;
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Architecture arch = dice.architecture();
    GraphBuilder builder;
    std::vector<Port> ports;
    std::vector<Bytes> stored;
    std::vector<ValueId> heads;
    for (int count = dice.between(1, 3); count > 0; --count) {
      const Port& port = ports.emplace_back(dice.port(fmt::format("port{}", count), dice.shape(), arch));
      stored.push_back(dice.bytes(port, arch));
      ValueId x = builder.input(port.name, port.shape);
      x = dice.between(0, 1) == 0 ? dice.changes(builder, x) : builder.transpose(x, {0, 2, 3, 1});
      heads.push_back(builder.reshape(x, {element_count(builder.shape(x))}));
    }
    builder.output(builder.add(op::Concat{0}, heads), "y");
    if (dice.between(0, 3) == 0) builder.output(heads[0], "also");
    const Graph graph = builder.finish();
    std::vector<TensorType> kept = types_of(graph, graph.outputs);
    if (dice.between(0, 3) == 0) kept.push_back({ports[0].name, ElementType::Float32, ports[0].shape});
    // A next program may read the same tensor.
    std::vector<Port> next;
    if (dice.between(0, 3) == 0) next.push_back(dice.port("y", kept[0].shape, arch));

    NamedTensors plain;
    unpack_ports(ports, stored, arch, plain);
    run_on_host(graph, plain);
    const HostWork work = work_of(ports, graph, next, arch, kept);
    joined += work.unpacked.back().ports.size() > 1 ? 1 : 0;
    const HostPlan plan(work, arch);
    NamedTensors quick;
    plan.unpack(stored, quick);
    expect_packs_alike(plan, quick, plain, next, arch);
    plan.compute(quick);
    for (const TensorType& type : kept) EXPECT_TRUE(bits_of(quick.at(type.name)) == bits_of(plain.at(type.name)));
  }
  EXPECT_GT(joined, 20);
}

TEST(HostPlan, GoesFromOneProgramToTheNext) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Architecture arch = dice.architecture();
    const Port from = dice.port("from", dice.shape(), arch);
    GraphBuilder builder;
    const ValueId x = dice.changes(builder, dice.changes(builder, builder.input(from.name, from.shape)));
    const Port to = dice.port("to", builder.shape(x), arch);
    builder.output(x, to.name);
    const Graph graph = builder.finish();

    const std::vector<Bytes> stored = {dice.bytes(from, arch)};
    NamedTensors plain;
    unpack_ports({from}, stored, arch, plain);
    run_on_host(graph, plain);
    const HostPlan plan(work_of({from}, graph, {to}, arch), arch);
    NamedTensors quick;
    plan.unpack(stored, quick);
    expect_packs_alike(plan, quick, plain, {to}, arch);
  }
}

TEST(HostPlan, LeavesOnlyArithmeticToTheInterpreterAndNamesTheSameNan) {
  const Architecture arch{DataType::Int8, 8};
  GraphBuilder builder;
  const ValueId root = builder.unary(op::UnaryFunction::Sqrt, builder.input("x", {2, 3}));
  builder.output(builder.transpose(builder.add(op::Take{1, {-1, 0, 1, 2}}, {root}), {1, 0}), "port");
  const HostWork work = work_of({}, builder.finish(), {{"port", {4, 2}, 1, 0, {}, 1}}, arch);
  EXPECT_EQ(work.graphs.at(0).nodes.size(), 1);

  const HostPlan plan(work, arch);
  NamedTensors values = {{"x", {ElementType::Float32, {2, 3}, {0, 1, -1, 4, -1, 9}}}};
  plan.compute(values);
  std::map<std::string, Overflow> overflows;
  EXPECT_REFUSAL(plan.pack(values, overflows), "\"port\" is NaN at element 5");
}

TEST(PortCodec, RoundsTheFloatsAroundEveryMiddleAsPackPortDoes) {
  constexpr int kChannels = 8;
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int digits = seed % 3;
    const Architecture arch{digits == 0 ? DataType::Fp16Bp8 : DataType::Int8, kChannels};
    Port port{"x", {}, 1, 0, {}, digits};
    if (digits != 0) port.zero_points = {seed < 3 ? INT8_MIN : seed < 6 ? INT8_MAX : dice.between(-128, 127)};
    for (int i = 0; i < kChannels; ++i) port.scales.push_back(std::ldexp(dice.real(1, 2), dice.between(-70, 70)));

    Tensor tensor;
    const int end = digits == 1 ? 130 : 33000;
    for (int word = -end; word < end; word += digits == 1 || std::abs(word) > 32600 ? 1 : 97) {
      const double steps = (word + 0.5) / (digits == 1 ? 1 : 256) - zero_point_of(port, 0);
      for (int away = -3; away <= 3; ++away) {
        for (const float scale : port.scales) {
          tensor.floats.push_back(
              std::bit_cast<float>(std::bit_cast<int32_t>(static_cast<float>(steps * scale)) + away));
        }
      }
    }
    tensor.shape = port.shape = {std::ssize(tensor.floats) / kChannels, kChannels};
    ASSERT_TRUE(PortCodec::suits(port, arch));
    Overflow expected;
    Overflow found;
    const PortCodec codec(port, arch, PortRoute(PortLayout(port, kChannels)));
    EXPECT_TRUE(codec.pack(tensor.floats.data(), found) ==
                arch.format().store(pack_port(tensor, port, arch, &expected)));
    EXPECT_EQ(found.describe(""), expected.describe(""));
  }
}

TEST(Simd, FindsAValueThatIsNotFiniteWhereverItLies) {
  std::vector<float> values(77, -3e38F);
  EXPECT_TRUE(are_finite(values));
  for (float& value : values) {
    for (const float odd : {NAN, INFINITY, -INFINITY}) {
      value = odd;
      EXPECT_FALSE(are_finite(values));
    }
    value = 1;
  }
}

}  // namespace
}  // namespace systola
