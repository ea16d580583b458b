#pragma once

#include <functional>
#include <vector>

#include "compiler/int8/ir/stages.h"
#include "compiler/int8/reference/blas.h"
#include "compiler/int8/reference/panels.h"
#include "compiler/ir/evaluate_tiled.h"
#include "graph/tensor.h"

namespace systola::int8 {

/// Infinities and other enormous values become this, so that a weight of zero still cancels them.
constexpr float kEnormous = 1e18F;

/// Lets a caller look at every value of an evaluation. Any member may be empty.
struct StageObserver {
  /// A buffer, once it is complete: a constant, an input, or a stage's result.
  std::function<void(BufferId buffer, const Table& values)> buffer;
  /// A stage's sums, before the drain.
  std::function<void(int stage, const Table& sums)> sums;
  /// The next rows of a panel's left matrix.
  std::function<void(int stage, int panel, const MatrixView& rows)> rows;
  /// Otherwise a table is dropped once its last reader has run.
  bool keeps_tables = false;
  /// The values that an input or a stage's result is to hold in place of its own, or null.
  std::function<const Table*(BufferId buffer)> replacement;
};

/// Evaluates a network in float32, any number of times. The network must outlive it.
class StageEvaluator {
 public:
  explicit StageEvaluator(const StageNetwork& network);

  /// Takes one tensor for each input port, and gives one for each output port.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const StageObserver& observer = {});

  /// Those of the last run, for each buffer.
  const std::vector<Table>& tables() const { return tables_; }
  const std::vector<Panel>& panels(int stage) const { return panels_[stage]; }
  /// The right matrix of a panel, which `computed` holds if it depends on the last run.
  MatrixView weights(int stage, int panel, std::vector<float>& computed) const;

 private:
  Table& new_table(BufferId buffer, float value);
  void drop_table(BufferId buffer);
  void multiply_panels(int stage, Table& sums, const StageObserver& observer);

  const StageNetwork& network_;
  std::vector<std::vector<Panel>> panels_;
  std::vector<std::vector<std::vector<float>>> weights_;  ///< for each panel of constant tiles
  std::vector<std::vector<BufferId>> spent_after_;        ///< for each stage
  std::vector<Table> tables_;
  std::vector<Table> spare_tables_;
  std::vector<float> rows_;
  std::vector<float> products_;
};

std::vector<Tensor> evaluate_stages(const StageNetwork& network, const std::vector<Tensor>& inputs);

/// The buffers that a stage reads, each once.
std::vector<BufferId> stage_inputs(const Stage& stage);

/// How many lanes of one of a buffer's blocks hold channels.
int channels_in(const StageNetwork& network, BufferId buffer, int block);

inline float follow_curve(const StageCurve& curve, float value) {
  return curve.outer * evaluate(curve.function, curve.inner * value) + curve.offset;
}

}  // namespace systola::int8
