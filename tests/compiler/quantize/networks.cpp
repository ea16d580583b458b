#include "tests/compiler/quantize/networks.h"

#include <limits>
#include <utility>

#include "compiler/ir/evaluate_tiled.h"
#include "compiler/verify/layer_emulator.h"

namespace systola::test {

Architecture stock(DataType type) { return {.data_type = type, .array_size = kLanes}; }

Architecture extended(DataType type) { return {.data_type = type, .array_size = kLanes, .accumulator_bits = 48}; }

step::Clamp relu() { return {everywhere(0), everywhere(std::numeric_limits<float>::infinity())}; }

LaneValues NetworkBuilder::uniform(float low, float high, size_t count) {
  return per_lane(count, [&](size_t) { return std::uniform_real_distribution(low, high)(random_); });
}

PortSamples NetworkBuilder::samples(int count, float low, float high) {
  PortSamples result(count);
  for (std::vector<Tensor>& sample : result) {
    for (const BoundPort& input : network_.inputs) {
      sample.push_back({.shape = input.port.shape, .floats = uniform(low, high, element_count(input.port.shape))});
    }
  }
  return result;
}

BufferId NetworkBuilder::add_buffer(BufferKind kind, int pixels) {
  const auto id = static_cast<BufferId>(network_.buffers.size());
  const std::string name = "t" + std::to_string(id);
  network_.buffers.push_back({{name, kind, kBlocks, pixels}, kChannels, {}});
  const BoundPort port{{name, {pixels, kChannels}, 1}, id};
  if (kind == BufferKind::Input) network_.inputs.push_back(port);
  if (kind == BufferKind::Output) network_.outputs.push_back(port);
  return id;
}

BufferId NetworkBuilder::input(int pixels) { return add_buffer(BufferKind::Input, pixels); }

BufferId NetworkBuilder::constant(int pixels, float spread) {
  const BufferId id = add_buffer(BufferKind::Constant, pixels);
  network_.buffers[id].values = uniform(-spread, spread, pixels * kWidth);
  return id;
}

void NetworkBuilder::begin_layer(int pixels) {
  const std::string name = "layer" + std::to_string(network_.layers.size());
  network_.layers.push_back({.outline = {.name = name, .operators = "Test", .blocks = kBlocks, .pixels = pixels}});
  layer().contraction.products.resize(kBlocks);
}

int NetworkBuilder::add_tap(BufferId source) {
  LayerOutline& outline = layer().outline;
  const int pixels = network_.buffers[source].pixels;
  const Run run{.count = std::max(pixels, outline.pixels),
                .out_step = outline.pixels < pixels ? 0 : 1,
                .in_step = pixels < outline.pixels ? 0 : 1};
  outline.taps.push_back({source, {run}});
  return static_cast<int>(outline.taps.size()) - 1;
}

NetworkBuilder& NetworkBuilder::dense(BufferId source, float weight_spread, float bias_spread) {
  begin_layer(network_.buffers[source].pixels);
  const int tap = add_tap(source);
  Contraction<float>& contraction = layer().contraction;
  contraction.bias = uniform(-bias_spread, bias_spread);
  for (int tile = 0; tile < kBlocks * kBlocks; ++tile) {
    contraction.products[tile / kBlocks].push_back({{tap, tile % kBlocks}, tile});
    for (int i = 0; i < kLanes; ++i) {
      const float spread = tile % kBlocks * kLanes + i < kChannels ? weight_spread : 0;
      for (const float weight : uniform(-spread, spread, kLanes)) contraction.tiles.push_back(weight);
    }
  }
  return *this;
}

NetworkBuilder& NetworkBuilder::average(BufferId source) {
  begin_layer(1);
  const int tap = add_tap(source);
  Contraction<float>& contraction = layer().contraction;
  contraction.bias = everywhere(0);
  contraction.tiles = per_lane(size_t{kLanes} * kLanes, [&](size_t index) {
    return index % (kLanes + 1) == 0 ? 1.0 / network_.buffers[source].pixels : 0;
  });
  for (int block = 0; block < kBlocks; ++block) contraction.products[block].push_back({{tap, block}, 0});
  return *this;
}

NetworkBuilder& NetworkBuilder::assign(BufferId source, LaneValues scale) {
  begin_layer(network_.buffers[source].pixels);
  return combine(step::Combiner::Assign, source, std::move(scale));
}

NetworkBuilder& NetworkBuilder::then(Step step) {
  layer().steps.push_back(std::move(step));
  return *this;
}

NetworkBuilder& NetworkBuilder::combine(step::Combiner combiner, BufferId source, LaneValues scale) {
  const int tap = add_tap(source);
  return then(step::Combine{combiner, {{tap, 0}, {tap, 1}}, std::move(scale)});
}

BufferId NetworkBuilder::store() {
  const BufferId id = add_buffer(BufferKind::Temporary, layer().outline.pixels);
  then(step::Store{id});
  return id;
}

BufferId NetworkBuilder::output() {
  const BufferId id = add_buffer(BufferKind::Output, layer().outline.pixels);
  then(step::Store{id});
  return id;
}

Quantized quantized(const TiledNetwork& network, const Architecture& arch, const PortSamples& calibration) {
  Quantized result = quantize(network, Target(arch), calibration);
  verify_machine(result.network, Target(arch));
  return result;
}

double worst_error(const TiledNetwork& network, const Quantized& quantized, const Architecture& arch,
                   const PortSamples& samples) {
  LayerEmulator emulator(quantized.network, Target(arch));
  double worst = 0;
  for (const std::vector<Tensor>& sample : samples) {
    const std::vector<Tensor> expected = evaluate_tiled(network, sample);
    const std::vector<Tensor> found = emulator.run(sample);
    for (size_t i = 0; i < expected.size(); ++i) {
      const double peak = std::max(std::ranges::max(magnitudes(expected[i].floats)), 1e-9F);
      for (int64_t k = 0; k < expected[i].size(); ++k) {
        const double error = std::abs(found[i].at(k) - expected[i].at(k)) / peak;
        worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
      }
    }
  }
  return worst;
}

int count_passes(const Quantized& quantized) {
  int passes = 0;
  for (const MachineLayer& layer : quantized.network.layers) {
    for (const Action& action : layer.actions) {
      if (const auto* loop = std::get_if<action::SimdLoop>(&action)) passes += static_cast<int>(loop->body.size());
    }
  }
  return passes;
}

}  // namespace systola::test
