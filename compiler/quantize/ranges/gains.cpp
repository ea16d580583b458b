#include "compiler/quantize/ranges/gains.h"

#include "compiler/quantize/weights.h"

namespace systola {
namespace {

/// Gains multiply from layer to layer, and must stay within a double.
constexpr double kExtremeGain = 1e200;

/// Takes the gains of what a layer stores back to the lanes that it reads.
void pass_gains_back(const TiledLayer& layer, const TiledNetwork& network, std::vector<SquaredGains>& gains) {
  const auto lanes = static_cast<size_t>(network.lanes);
  SquaredGains running(layer.outline.blocks * lanes);
  for (size_t index = layer.steps.size(); index-- > 0;) {
    const Step& step = layer.steps[index];
    for (size_t j = 0; j < running.size(); ++j) {
      if (const auto* store = std::get_if<step::Store>(&step)) {
        const double gain = gains[store->buffer][j];
        running[j] += gain == 0 ? 0 : std::clamp(gain, 1 / kExtremeGain, kExtremeGain);
      } else if (const auto* affine = std::get_if<step::Affine>(&step)) {
        running[j] *= std::pow(affine->scale[j], 2);
      } else if (const auto* combine = std::get_if<step::Combine>(&step)) {
        const Source& source = combine->sources[j / lanes];
        if (source.tap < 0) continue;
        gains[layer.outline.taps[source.tap].source][source.block * lanes + j % lanes] +=
            running[j] * (combine->scale.empty() ? 1 : std::pow(combine->scale[j], 2));
      }
    }
  }
  for_each_weight_row(layer, lanes, [&](const WeightRow& row) {
    double total = 0;
    for (size_t j = 0; j < lanes; ++j) total += running[row.first_column + j] * row.weights[j] * row.weights[j];
    gains[row.source][row.lane] += total;
  });
}

}  // namespace

std::vector<SquaredGains> gains_to_outputs(const TiledNetwork& network) {
  std::vector<SquaredGains> gains;
  for (const TiledBuffer& buffer : network.buffers) {
    SquaredGains& own = gains.emplace_back(size_t{1} * buffer.blocks * network.lanes);
    if (buffer.kind == BufferKind::Output) std::fill_n(own.begin(), buffer.channels, 1);
  }
  for (size_t index = network.layers.size(); index-- > 0;) pass_gains_back(network.layers[index], network, gains);
  return gains;
}

}  // namespace systola
