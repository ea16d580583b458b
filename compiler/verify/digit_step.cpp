#include "compiler/verify/digit_step.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/int8/calibrate/observations.h"
#include "compiler/int8/reference/evaluate_stages.h"
#include "compiler/int8/schedule/schedule.h"
#include "compiler/ir/tables.h"
#include "runtime/port.h"
#include "sim/emulator.h"

namespace systola {
namespace {

class DigitStep : public CoreStep {
 public:
  DigitStep(int8::StageNetwork stages, int8::DigitNetwork digits, const Target& target)
      : stages_(std::move(stages)),
        digits_(std::move(digits)),
        outputs_(digits_.outputs),
        target_(target),
        evaluator_(stages_),
        maskable_(int8::find_maskable(stages_)),
        entries_(digits_.buffers.size()) {
    for (const int8::DigitStage& stage : digits_.stages) {
      if (std::exchange(digits_.buffers[stage.result].kind, BufferKind::Output) == BufferKind::Output) continue;
      digits_.outputs.push_back({.buffer = stage.result});
    }
    for (const auto& [index, output] : llvm::enumerate(digits_.outputs)) entries_[output.buffer] = index;
    // Only what is written takes room in the emulator.
    target_.dram0_depth = int64_t{1} << 32;
    emulator_.load(int8::schedule(digits_, target_, Strategy::LocalVars).artifacts);
  }

  const std::vector<TiledBuffer>& buffers() const override { return stages_.buffers; }
  const std::vector<BoundPort>& inputs() const override { return digits_.inputs; }
  const std::vector<BoundPort>& outputs() const override { return outputs_; }

  TensorStorage storage(const EmulatedTensor& tensor) const override {
    const int8::DigitBuffer& buffer = digits_.buffers[tensor.buffer];
    TensorStorage result{.layer = tensor.layer < 0 ? nullptr : &stages_.stages[tensor.layer].outline,
                         .bits = int8::kDigitBits * buffer.digits,
                         .may_hold_masks = maskable_[tensor.buffer]};
    for (int lane = 0; lane < buffer.blocks * digits_.lanes; ++lane) {
      const auto [lowest, highest] = std::minmax({real(buffer, lane, INT8_MIN - 1), real(buffer, lane, INT8_MAX + 1)});
      result.lowest.push_back(lowest);
      result.highest.push_back(highest);
      if (lane >= buffer.channels) continue;
      result.limit = std::max<double>(
          {result.limit, std::abs(real(buffer, lane, INT8_MIN)), std::abs(real(buffer, lane, INT8_MAX))});
    }
    return result;
  }

 private:
  float real(const int8::DigitBuffer& buffer, size_t lane, float stored) const {
    return buffer.scales[lane] * (stored - static_cast<float>(buffer.zero_points[lane / digits_.lanes]));
  }

  Table real_values(BufferId id, const Bytes& planes) const {
    const int8::DigitBuffer& buffer = digits_.buffers[id];
    const size_t plane_bytes = static_cast<size_t>(buffer.pixels) * digits_.lanes;
    Table table(plane_bytes * buffer.blocks);
    for_each_value(buffer, digits_.lanes, [&](size_t lane, size_t index) {
      const size_t high = index + lane / digits_.lanes * (buffer.digits - 1) * plane_bytes;
      const auto digit = [&](size_t at) { return static_cast<float>(static_cast<int8_t>(planes[at])); };
      table[index] = real(buffer, lane, digit(high) + (buffer.digits > 1 ? digit(high + plane_bytes) / 256 : 0));
    });
    return table;
  }

  std::vector<Tensor> run_in_floats(const std::vector<Tensor>& inputs, const TiledObserver& observer) override {
    return evaluator_.run(inputs, {.buffer = observer.buffer, .replacement = observer.replacement});
  }

  std::vector<Tensor> run_on_emulator(const std::vector<Tensor>& inputs, const Observer& observer) override {
    const NumberFormat& format = target_.types.activation;
    std::vector<Bytes> packed;
    for (const auto& [tensor, input] : llvm::zip_equal(inputs, digits_.inputs)) {
      packed.push_back(format.store(pack_port(tensor, input.port, target_)));
      observer({.buffer = input.buffer, .values = real_values(input.buffer, packed.back())});
    }
    emulator_.start(packed);
    const std::vector<Bytes> results = emulator_.finish();
    for (int stage = 0; stage < std::ssize(digits_.stages); ++stage) {
      const BufferId id = digits_.stages[stage].result;
      observer({stage, id, real_values(id, results[entries_[id]])});
    }
    std::vector<Tensor> tensors;
    tensors.reserve(outputs_.size());
    for (const BoundPort& output : outputs_) {
      tensors.push_back(unpack_port(format.load(results[entries_[output.buffer]]), output.port, target_));
    }
    return tensors;
  }

  int8::StageNetwork stages_;
  int8::DigitNetwork digits_;
  std::vector<BoundPort> outputs_;  ///< the model's own
  Target target_;
  int8::StageEvaluator evaluator_;
  std::vector<bool> maskable_;
  std::vector<size_t> entries_;  ///< for each buffer, its place among the emulator's outputs
  Emulator emulator_;
};

}  // namespace

std::shared_ptr<CoreStep> digit_step(int8::StageNetwork stages, int8::DigitNetwork digits, const Target& target) {
  return std::make_shared<DigitStep>(std::move(stages), std::move(digits), target);
}

}  // namespace systola
