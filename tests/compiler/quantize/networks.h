#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "compiler/quantize/quantize.h"
#include "compiler/quantize/ranges/observations.h"

namespace systola::test {

constexpr int kLanes = 4;
/// One more than a block holds.
constexpr int kChannels = 5;
constexpr int kBlocks = 2;
constexpr size_t kWidth = size_t{kBlocks} * kLanes;

Architecture stock(DataType type = DataType::Fp16Bp8);
Architecture extended(DataType type = DataType::Fp16Bp8);

inline LaneValues everywhere(float value) { return LaneValues(kWidth, value); }
step::Clamp relu();

/// Builds tiled networks whose tensors are all [pixels, kChannels].
class NetworkBuilder {
 public:
  explicit NetworkBuilder(unsigned seed = 1) : random_(seed) { network_.lanes = kLanes; }

  BufferId input(int pixels);
  BufferId constant(int pixels, float spread);

  /// Each of these begins a layer.
  NetworkBuilder& dense(BufferId source, float weight_spread, float bias_spread = 0);
  NetworkBuilder& average(BufferId source);
  NetworkBuilder& assign(BufferId source, LaneValues scale = {});

  NetworkBuilder& then(Step step);
  /// A source of one pixel is broadcast.
  NetworkBuilder& combine(step::Combiner combiner, BufferId source, LaneValues scale = {});
  BufferId store();
  BufferId output();

  TiledLayer& layer() { return network_.layers.back(); }
  const TiledNetwork& network() const { return network_; }
  std::mt19937& random() { return random_; }
  LaneValues uniform(float low, float high, size_t count = kWidth);
  PortSamples samples(int count, float low, float high);

 private:
  BufferId add_buffer(BufferKind kind, int pixels);
  void begin_layer(int pixels);
  int add_tap(BufferId source);

  std::mt19937 random_;
  TiledNetwork network_;
};

/// Quantizes and verifies.
Quantized quantized(const TiledNetwork& network, const Architecture& arch, const PortSamples& calibration = {});

/// The largest error of any output over its largest value.
double worst_error(const TiledNetwork& network, const Quantized& quantized, const Architecture& arch,
                   const PortSamples& samples);

/// The SIMD operations that each vector of each layer goes through, in total.
int count_passes(const Quantized& quantized);

inline void round_to_grid(std::vector<float>& values) {
  for (float& value : values) value = std::round(value * 256) / 256;
}

}  // namespace systola::test
