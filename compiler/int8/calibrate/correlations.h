#pragma once

// Inputs that rise and fall together let one weight make up for another's rounding error. This finds how much of each
// error each other weight should take on.

#include <cstdint>
#include <vector>

#include "compiler/int8/reference/evaluate_stages.h"

namespace systola::int8 {

/// Neighbouring columns of a panel, whose weights are rounded together, from the last to the first.
struct ColumnGroup {
  int first = 0;
  int size = 0;
  /// A square matrix. Weight k takes on shares[k * size + m] of the error of each later weight m.
  std::vector<float> shares;
};

struct StageCorrelations {
  std::vector<Panel> panels;
  std::vector<std::vector<ColumnGroup>> groups;  ///< for each panel; none where the samples are too few to tell
  double error_left = 1;                         ///< about what share of the squared error remains
};

/// Gathers StageCorrelations from the runs of a StageEvaluator.
class Correlator {
 public:
  Correlator(const StageNetwork& network, const StageEvaluator& evaluator, int64_t samples);

  void see_rows(int stage, int panel, const MatrixView& rows);

  /// For each stage.
  std::vector<StageCorrelations> finish();

 private:
  /// Picks every so many of a panel's rows.
  struct Picker {
    int step = 1;
    int next = 0;
    int64_t picked = 0;
  };

  std::vector<StageCorrelations> stages_;
  std::vector<std::vector<Picker>> pickers_;
};

}  // namespace systola::int8
