#pragma once

// A session's outputs as text, and their comparison with expected ones.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "arch/artifacts.h"
#include "runtime/batch.h"
#include "runtime/session/output_spans.h"

namespace systola {

/// One span of an output, in either form, as real numbers.
struct Result {
  std::string name;
  int64_t runs = 1;
  int64_t row_length = 1;  ///< the lanes of a vector, or a tensor's last axis
  std::string shape;       ///< of one run
  std::vector<double> values;
  int64_t first_run = 0;
};

std::vector<double> reals_of(const Tensor& tensor);

/// Of what join_runs gives.
std::vector<Result> results_of(const Batch& outputs, const std::vector<OutputSpan>& spans, const Artifacts& artifacts);

/// A line for each row, under a heading for each run.
std::string print_result(const Result& result);

/// The difference that Tensil's emulator lets pass.
double comparison_tolerance(DataType type);

struct Comparison {
  bool matches = true;
  std::string text;  ///< the verdict, and the first values that differ
};

/// Refuses expected values of another number. `origin` names them.
Comparison compare_result(const Result& result, std::span<const double> expected, double tolerance,
                          const std::string& origin);

}  // namespace systola
