#include "compiler/verify/array_step.h"

#include <utility>

#include "compiler/ir/tables.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/lanes.h"
#include "compiler/verify/layer_emulator.h"

namespace systola {
namespace {

class ArrayStep : public CoreStep {
 public:
  ArrayStep(TiledNetwork tiled, Quantized quantized, const Target& target, Strategy strategy)
      : tiled_(std::move(tiled)),
        quantized_(std::move(quantized)),
        grid_(target.types.activation),
        emulator_(quantized_.network, target, strategy) {}

  const std::vector<TiledBuffer>& buffers() const override { return tiled_.buffers; }
  const std::vector<BoundPort>& inputs() const override { return quantized_.network.inputs; }
  const std::vector<BoundPort>& outputs() const override { return quantized_.network.outputs; }

  TensorStorage storage(const EmulatedTensor& tensor) const override {
    const LaneValues& scales = quantized_.scales[tensor.buffer];
    const double reach = grid_.largest() + 2 * grid_.step();
    TensorStorage result{.lowest = times(scales, -reach),
                         .highest = times(scales, reach),
                         .limit = grid_.largest() * largest_of(scales, tiled_.buffers[tensor.buffer].channels)};
    if (tensor.layer < 0) return result;
    result.layer = &quantized_.network.layers[tensor.layer].outline;
    result.weight_loss = quantized_.weight_losses[tensor.layer];
    return result;
  }

 private:
  std::vector<Tensor> run_in_floats(const std::vector<Tensor>& inputs, const TiledObserver& observer) override {
    return evaluate_tiled(tiled_, inputs, observer);
  }

  std::vector<Tensor> run_on_emulator(const std::vector<Tensor>& inputs, const Observer& observer) override {
    int64_t saturated = 0;
    return emulator_.run(inputs, [&](const StoredBuffer& stored) {
      saturated += stored.saturated;
      // The quantizer's own buffers lie within a layer of the tiled network.
      if (stored.buffer >= std::ssize(tiled_.buffers)) return;
      const LaneValues& scale = quantized_.scales[stored.buffer];
      Table table(stored.values.size());
      for_each_value(tiled_.buffers[stored.buffer], tiled_.lanes, [&](size_t lane, size_t index) {
        table[index] = static_cast<float>(grid_.real(stored.values[index]) * scale[lane]);
      });
      observer({stored.layer, stored.buffer, std::move(table), std::exchange(saturated, 0)});
    });
  }

  TiledNetwork tiled_;
  Quantized quantized_;
  Grid grid_;
  LayerEmulator emulator_;
};

}  // namespace

std::shared_ptr<CoreStep> array_step(TiledNetwork tiled, Quantized quantized, const Target& target, Strategy strategy) {
  return std::make_shared<ArrayStep>(std::move(tiled), std::move(quantized), target, strategy);
}

}  // namespace systola
