#include "compiler/digit_compiler.h"

#include <algorithm>
#include <utility>

#include "compiler/check/synthetic_samples.h"
#include "compiler/check/tensor_error.h"
#include "compiler/int8/form/form_stages.h"
#include "compiler/int8/schedule/schedule.h"
#include "compiler/lower/lower.h"
#include "compiler/simplify/transformers/prescale.h"
#include "graph/interpreter.h"
#include "support/error.h"

namespace systola {
namespace {

std::vector<int8::ByteGrid> byte_grids(const Graph& model) {
  std::vector<int8::ByteGrid> grids;
  for (const Node& node : model.nodes) {
    const ElementType element = model.values[node.result].type.element;
    if (!std::holds_alternative<op::Quantize>(node.operation)) continue;
    if (element != ElementType::Uint8 && element != ElementType::Int8) continue;
    const Tensor* scale = model.constant(node.inputs[1]);
    const Tensor* zero = model.constant(node.inputs[2]);
    if (scale == nullptr || zero == nullptr || scale->size() != 1 || zero->size() != 1 || !(scale->at(0) > 0)) continue;
    grids.push_back(
        {static_cast<float>(scale->at(0)), static_cast<int>(zero->at(0)) - (element == ElementType::Uint8 ? 128 : 0)});
  }
  return grids;
}

int8::Evidence evidence_for(const DigitJob& job, bool is_synthetic, bool rates_weights) {
  int8::Evidence evidence{job.samples(), is_synthetic};
  for (const Bounds& bounds : job.bounds) {
    evidence.input_bounds.push_back({bounds.low, bounds.high});
    evidence.fills_bounds.push_back(bounds.is_tight && bounds.high - bounds.low < int8::kEnormous);
  }
  evidence.weigh = [&graph = job.graph](size_t output, const Tensor& values) {
    TensorError error(graph, graph.outputs[output]);
    error.add(values, values);
    return error.element_weights(values.size());
  };
  evidence.rates_weights = rates_weights;
  return evidence;
}

void count_widths(const int8::DigitNetwork& network, const int8::Widths& widths, WidthCounts& counts) {
  for (const int8::DigitBuffer& buffer : network.buffers) {
    ++counts.activations;
    if (buffer.digits > 1) ++counts.wide_activations;
  }
  for (size_t stage = 0; stage < network.stages.size(); ++stage) {
    if (network.stages[stage].weights.empty()) continue;
    ++counts.weights;
    if (widths.weights[stage]) ++counts.wide_weights;
  }
}

}  // namespace

DigitCompiler::DigitCompiler(const Graph& model, const CompileOptions& options)
    : options_(options), grids_(byte_grids(model)) {}

bool DigitCompiler::chooses_widths() const {
  return options_.precision == Precision::Auto && !options_.samples().empty();
}

const DigitCompiler::Calibrated& DigitCompiler::calibrated(const DigitJob& job, const CompileObserver& observer) {
  auto found = programs_.find(job.key);
  if (found != programs_.end()) {
    if (observer.tiled) observer.tiled(lower(found->second.graph, job.target));
    if (observer.stages) observer.stages(found->second.quantizer.network());
    return found->second;
  }
  const int8::Evidence evidence = evidence_for(job, options_.samples().empty(), chooses_widths());
  Graph graph = job.graph;
  prescale_norms(graph, evidence.is_synthetic ? SampleStream() : evidence.samples);
  TiledNetwork tiled = lower(graph, job.target);
  verify_tiled(tiled);
  if (observer.tiled) observer.tiled(tiled);
  int8::StageNetwork stages = int8::form_stages(std::move(tiled), job.target);
  int8::verify_stages(stages);

  Calibrated fresh{{std::move(stages), evidence, grids_}, {}, std::move(graph)};
  if (observer.stages) observer.stages(fresh.quantizer.network());
  if (chooses_widths()) fresh.widenings = fresh.quantizer.widenings();
  return programs_.emplace(job.key, std::move(fresh)).first->second;
}

Artifacts DigitCompiler::compile(const DigitJob& job, const CompileObserver& observer, WidthCounts& counts) {
  const auto& [quantizer, widenings, graph] = calibrated(job, observer);
  int8::Widths widths = quantizer.uniform_widths(options_.precision != Precision::Bits8);
  const std::vector<bool> chosen = int8::choose_widenings(widenings, job.allowed_error);
  for (size_t index = 0; index < widenings.size(); ++index) {
    if (chosen[index]) continue;
    for (const BufferId buffer : widenings[index].buffers) widths.buffers[buffer] = false;
    if (widenings[index].stage >= 0) widths.weights[widenings[index].stage] = false;
    counts.squared_error += widenings[index].error;
  }
  const int8::DigitNetwork digits = quantizer.quantize(widths);
  count_widths(digits, widths, counts);
  if (observer.digits) observer.digits(digits);

  int8::Scheduled scheduled = int8::schedule(digits, job.target, options_.schedule.strategy);
  if (observer.planned) observer.planned(scheduled.plan);
  return std::move(scheduled.artifacts);
}

SampleStream stand_in_samples(const Graph& graph, bool must_run) {
  // The seeds differ from those of the check, which would otherwise judge the scales by what they were fitted to.
  constexpr uint32_t kSeed = 1000;
  std::vector<std::vector<Tensor>> samples;
  for (const SampleKind kind : {SampleKind::Normal, SampleKind::Unit, SampleKind::Sparse}) {
    samples.push_back(synthetic_sample(graph, kind, kSeed));
    try {
      if (must_run) interpret(graph, samples.back());
    } catch (const UserError&) {
      samples.pop_back();
    }
  }
  return samples;
}

}  // namespace systola
