#include "runtime/session/output_spans.h"

#include <span>
#include <utility>

#include "graph/run_time_sizes.h"

namespace systola {

std::vector<OutputSpan> output_spans(const Artifacts& artifacts, Form form, int64_t runs) {
  const bool are_tensors = form == Form::Tensors;
  const size_t outputs = are_tensors ? artifacts.metadata.value().outputs.size() : artifacts.outputs.size();
  std::vector<OutputSpan> spans;
  for (size_t output = 0; output < outputs; ++output) {
    const int64_t length = are_tensors && has_run_time_size(artifacts.metadata->outputs[output].shape) ? 1 : runs;
    for (int64_t run = 0; run < runs; run += length) spans.push_back({output, run, length});
  }
  return spans;
}

Batch join_runs(std::vector<Batch> runs, const std::vector<OutputSpan>& spans) {
  std::vector<Tensor> tensors(spans.size());
  std::vector<Vectors> vectors(spans.size());
  for (size_t i = 0; i < spans.size(); ++i) {
    for (Batch& run : std::span(runs).subspan(spans[i].first_run, spans[i].runs)) {
      if (auto* outputs = std::get_if<std::vector<Tensor>>(&run)) {
        append_run(tensors[i], std::move((*outputs)[spans[i].output]));
      } else {
        const Vectors& next = std::get<std::vector<Vectors>>(run)[spans[i].output];
        vectors[i].insert(vectors[i].end(), next.begin(), next.end());
      }
    }
  }
  return form_of(runs.at(0)) == Form::Tensors ? Batch(std::move(tensors)) : Batch(std::move(vectors));
}

}  // namespace systola
