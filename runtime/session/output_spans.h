#pragma once

// The runs of one call follow one another in each output. Where an output's size depends on the data, nothing would
// tell where one run ends, so its runs are kept apart.

#include <cstdint>
#include <vector>

#include "arch/artifacts.h"
#include "runtime/batch.h"

namespace systola {

/// Some runs of one output.
struct OutputSpan {
  size_t output = 0;
  int64_t first_run = 0;
  int64_t runs = 1;
};

/// In the order of the outputs, and then of the runs.
std::vector<OutputSpan> output_spans(const Artifacts& artifacts, Form form, int64_t runs);

/// From the outputs of each run to a tensor, or a list of vectors, for each span.
Batch join_runs(std::vector<Batch> runs, const std::vector<OutputSpan>& spans);

}  // namespace systola
