#include "compiler/quantize/quantize.h"

#include "compiler/ir/tables.h"
#include "compiler/quantize/layer_context.h"
#include "compiler/quantize/ranges/tie_scales.h"
#include "compiler/quantize/rewrite_layers.h"

namespace systola {
namespace {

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

}  // namespace

Quantized quantize(TiledNetwork network, const Target& target, const SampleStream& port_samples,
                   const std::vector<Bounds>& input_bounds) {
  const Grid grid(target.types.activation);
  const SampleStream no_samples;
  const SampleStream& samples = grid.is_float() ? no_samples : port_samples;
  Quantized result;

  if (samples.empty()) split_off_large_weights(network, grid);
  if (target.has(Capability::Drain)) split_for_drains(network);
  const Observations seen = observe(network, samples, input_bounds, target);
  Ranges ranges = estimate_ranges(network, seen, target);
  std::vector<ScalePlan> plans = plan_buffer_scales(network, seen, ranges, target, result.warnings);
  tie_scales(network, ranges, plans);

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
    layer = {};  // so that a model's weights are never in memory twice
  }
  result.network.inputs = with_scales(network.inputs, network, result.scales);
  result.network.outputs = with_scales(network.outputs, network, result.scales);
  return result;
}

}  // namespace systola
