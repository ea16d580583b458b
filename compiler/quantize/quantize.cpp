#include "compiler/quantize/quantize.h"

#include <fmt/core.h>

#include "compiler/ir/tables.h"
#include "compiler/quantize/compare_layers.h"
#include "compiler/quantize/finer_choice.h"
#include "compiler/quantize/layer_context.h"
#include "compiler/quantize/rewrite_layers.h"
#include "support/text.h"

namespace systola {
namespace {

/// Rounding errors this large beside the weights mean that most weights became zero or doubled.
constexpr double kLostWeights = 0.25;
/// A calibrated model earns a warning when an output's relative RMS error on the samples is past this.
constexpr double kWarnedError = 0.02;
/// The error is measured on as many samples as fit this many multiply-accumulates, and on at least one.
constexpr int64_t kCheckedMacs = 300'000'000;

MachineBuffer quantize_buffer(const TiledBuffer& buffer, const LaneValues& scale, const Target& target) {
  MachineBuffer result{buffer, std::vector<Scalar>(buffer.values.size())};
  if (buffer.kind != BufferKind::Constant) return result;
  const Grid grid(target.types.activation);
  for_each_value(buffer, target.array_size, [&](size_t lane, size_t index) {
    result.values[index] = grid.scalar(static_cast<double>(buffer.values[index]) / scale[lane]);
  });
  return result;
}

std::vector<BoundPort> with_scales(std::vector<BoundPort> ports, const TiledNetwork& network,
                                   const BufferLanes& scales) {
  for (BoundPort& bound : ports) {
    const LaneValues& scale = scales[bound.buffer];
    bound.port.scales.assign(scale.begin(), scale.begin() + network.buffers[bound.buffer].channels);
    if (all_equal(bound.port.scales, 1)) bound.port.scales.clear();
  }
  return ports;
}

void warn_of_lost_weights(Quantized& quantized, const Target& target) {
  const std::vector<double>& losses = quantized.weight_losses;
  const auto is_lost = [](double loss) { return loss > kLostWeights; };
  const auto first = std::ranges::find_if(losses, is_lost);
  if (first == losses.end()) return;
  const int64_t others = std::ranges::count_if(losses, is_lost) - 1;
  quantized.warnings.push_back(fmt::format(
      "the weights of layer \"{}\"{} are mostly lost to rounding in {} ({:.0f}% RMS error); give sample inputs with "
      "--calibration, or {}",
      quantized.network.layers[first - losses.begin()].outline.name,
      others == 0 ? "" : " and of " + counted(others, "later layer"), target.types.activation.name, 100 * *first,
      finer_choice(target)));
}

int64_t count_macs(const TiledNetwork& network) {
  int64_t count = 0;
  for (const TiledLayer& layer : network.layers) {
    for (const std::vector<Product>& products : layer.contraction.products) {
      count += (std::ssize(products) + 1) * layer.outline.pixels * network.lanes * network.lanes;
    }
  }
  return count;
}

void warn_of_errors(Quantized& quantized, const TiledNetwork& network, const Target& target,
                    const PortSamples& samples) {
  const int64_t count = std::clamp<int64_t>(kCheckedMacs / (count_macs(network) + 1), 1, std::ssize(samples));
  const std::vector<TensorComparison> rows =
      compare_layers(network, quantized, target, {samples.begin(), samples.begin() + count});
  std::string name;
  double worst = kWarnedError;
  for (const BoundPort& output : network.outputs) {
    const double error = std::ranges::find(rows, output.buffer, &TensorComparison::buffer)->error;
    if (error > worst) name = output.port.name;
    worst = std::max(worst, error);
  }
  if (worst == kWarnedError) return;
  quantized.warnings.push_back(fmt::format(
      "output \"{}\" is {:.1f}% (RMS) from the float model's on the calibration samples: {} is too coarse for this "
      "model. `systola verify` shows where the accuracy is lost; to keep more, {}",
      name, 100 * worst, target.types.activation.name, finer_choice(target)));
}

}  // namespace

Quantized quantize(TiledNetwork network, const Target& target, const PortSamples& port_samples) {
  const Grid grid(target.types.activation);
  const PortSamples no_samples;
  const PortSamples& samples = grid.is_float() ? no_samples : port_samples;
  Quantized result;

  if (target.has(Capability::Drain)) split_for_drains(network);
  const Observations seen = observe(network, samples, target);
  Ranges ranges = estimate_ranges(network, seen, target);
  const std::vector<ScalePlan> plans = plan_buffer_scales(network, seen, ranges, target, result.warnings);

  for (size_t id = 0; id < plans.size(); ++id) {
    result.scales.push_back(plans[id].scale);
    result.network.buffers.push_back(quantize_buffer(network.buffers[id], plans[id].scale, target));
  }
  for (size_t index = 0; index < network.layers.size(); ++index) {
    TiledLayer& layer = network.layers[index];
    const LayerContext context{target, layer,        channels_of(layer, network), ranges, ranges.stages[index],
                               plans,  result.scales};
    QuantizedLayer quantized =
        target.has(Capability::Drain) ? quantize_extended_layer(context) : quantize_stock_layer(context);
    quantized.layer.outline = layer.outline;
    quantized.layer.contraction.products.resize(layer.outline.blocks);
    result.network.layers.push_back(std::move(quantized.layer));
    result.weight_losses.push_back(quantized.weight_loss);
    if (samples.empty()) layer = {};  // so that a model's weights are never in memory twice
  }
  result.network.inputs = with_scales(network.inputs, network, result.scales);
  result.network.outputs = with_scales(network.outputs, network, result.scales);

  if (samples.empty()) {
    warn_of_lost_weights(result, target);
  } else {
    warn_of_errors(result, network, target, samples);
  }
  return result;
}

}  // namespace systola
