#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "compiler/int8/ir/stages.h"
#include "compiler/lower/lower.h"
#include "compiler/partition/partition.h"
#include "graph/builder.h"

namespace systola {

Architecture stock_with(int lanes);
Architecture extended_with(int lanes);
Architecture int8_with(int lanes);

/// A graph with random weights.
class TestModel : public GraphBuilder {
 public:
  explicit TestModel(unsigned seed = 1) : random_(seed) {}

  ValueId weights(const Shape& shape, float scale = 1);
  /// With a bias, and with the padding that keeps the size at stride 1.
  ValueId same_conv(ValueId x, int64_t outputs, int64_t kernel, int64_t stride = 1, int64_t groups = 1);
  /// Over every axis from 2 on; a Sum is an average that does not count padding.
  ValueId pool(ValueId x, op::Reduction reduction, int64_t size, int64_t stride, int64_t pad = 0);
  ValueId slice(ValueId x, int axis, int64_t first, int64_t count, int64_t step = 1);
  /// A batch normalisation: a Mul and an Add for each channel.
  ValueId normalize(ValueId x);
  ValueId softmax(ValueId x) { return add(op::Softmax{1}, {x}); }

  std::vector<Tensor> random_inputs();

  /// Lowers the array's part, and expects it and the host's parts together to compute what the whole graph does.
  TiledNetwork check(const Architecture& arch, Tune tune = Tune::Systola, bool host_ops = true);

  /// The same for one output.
  TiledNetwork check(ValueId result, int lanes, Tune tune = Tune::Systola);

  /// The same for the stages of the 8-bit core, of which there may be only one program.
  int8::StageNetwork check_stages(int lanes, HostOps host_ops = HostOps::Never);
  int8::StageNetwork check_stages(ValueId result, int lanes, HostOps host_ops = HostOps::Never);

 private:
  /// Runs the parts, those of the array through `evaluate_array`, and compares. `describe` shows what ran.
  void check_parts(const Partition& parts,
                   const std::function<std::vector<Tensor>(const Graph&, const std::vector<Tensor>&)>& evaluate_array,
                   const std::function<std::string()>& describe);
  Tensor random_tensor(const Shape& shape, float scale);

  std::mt19937 random_;
};

/// Such as {"Conv+Clip", "Window"}.
std::vector<std::string> operators_of(const TiledNetwork& network);

/// A letter for each stage: T for tiles, C for computed tiles, F for a filter, M for a maximum and L for that of lanes.
std::string works_of(const int8::StageNetwork& network);

/// The vectors that a layer sends through the array.
int64_t array_vectors(const TiledLayer& layer);

}  // namespace systola
