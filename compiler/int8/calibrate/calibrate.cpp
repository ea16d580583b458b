#include "compiler/int8/calibrate/calibrate.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "compiler/int8/calibrate/bounds.h"

namespace systola::int8 {
namespace {

/// As many backward runs are made as fit this many multiply-accumulates, within these bounds.
constexpr int64_t kProbedMacs = 2'000'000'000;
constexpr int64_t kFewestProbes = 2;
constexpr int64_t kMostProbes = 16;
/// The drain's work on a value takes as long as this many of them.
constexpr int64_t kMacsOfAValue = 100;

int64_t affordable_probes(const StageNetwork& network) {
  int64_t macs = 1;
  for (const Stage& stage : network.stages) {
    macs += stage.outline.macs + kMacsOfAValue * network.buffers[stage.result].vectors() * network.lanes;
  }
  return std::clamp(kProbedMacs / macs, kFewestProbes, kMostProbes);
}

}  // namespace

Calibration calibrate(const StageNetwork& network, const Evidence& evidence) {
  const auto samples = static_cast<int64_t>(evidence.samples.size());
  StageEvaluator evaluator(network);
  std::vector<std::optional<Interval>> filled(network.buffers.size());
  for (size_t input = 0; input < network.inputs.size(); ++input) {
    if (evidence.fills_bounds[input]) filled[network.inputs[input].buffer] = evidence.input_bounds[input];
  }
  Observer observer(network, std::move(filled));
  Correlator correlator(network, evaluator, evidence.is_synthetic ? 0 : samples);
  const StageObserver hooks{std::bind_front(&Observer::see_buffer, &observer),
                            std::bind_front(&Observer::see_sums, &observer),
                            std::bind_front(&Correlator::see_rows, &correlator)};
  for (const std::vector<Tensor>& sample : evidence.samples) evaluator.run(sample, hooks);
  for (BufferId id = 0; id < std::ssize(network.buffers) && samples == 0; ++id) {
    if (network.buffers[id].kind == BufferKind::Constant) observer.see_buffer(id, evaluator.tables()[id]);
  }
  Calibration result{evidence.is_synthetic, prove_bounds(network, evidence.input_bounds), observer.finish(samples),
                     correlator.finish()};

  Prober prober(network, evaluator, result.seen, evidence.rates_weights);
  const int64_t probes = affordable_probes(network);
  const int64_t probed = std::min(probes, samples);
  for (int64_t index = 0; index < probed; ++index) {
    prober.probe(evidence.samples[index * samples / probed], evidence.weigh, static_cast<int>(probes / probed));
  }
  result.sensitivity = prober.finish();
  return result;
}

}  // namespace systola::int8
