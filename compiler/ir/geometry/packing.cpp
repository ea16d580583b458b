#include "compiler/ir/geometry/packing.h"

#include <algorithm>

#include "compiler/ir/geometry/layout.h"
#include "support/integers.h"

namespace systola {
namespace {

/// The first leaves the axis as it is.
std::vector<AxisPacking> axis_packings(const ConvAxis& axis) {
  constexpr int64_t kLargestFold = 32;
  std::vector<AxisPacking> packings{{{.in_size = axis.in_size, .out_size = axis.in_size}, axis}};
  for (int64_t fold = 2; fold <= std::min(axis.kernel, kLargestFold); ++fold) {
    const int64_t kernel = ceil_div(axis.kernel, fold);
    const int64_t reach = fold * axis.dilation;
    if (kernel > 1 && reach % axis.stride != 0) continue;
    const int64_t dilation = kernel > 1 ? reach / axis.stride : 1;
    ConvAxis gather = axis;
    gather.kernel = fold;
    gather.out_size = axis.out_size + (kernel - 1) * dilation;
    packings.push_back(
        {gather, {.in_size = gather.out_size, .out_size = axis.out_size, .kernel = kernel, .dilation = dilation}});
  }
  return packings;
}

double estimate_cycles(const Shape& input, const Shape& output, const std::vector<AxisPacking>& packing, int lanes,
                       Packer packer) {
  const auto passes = [&](int64_t tiles, const Layout& layout) {
    return static_cast<double>(tiles * layout.blocks(lanes)) *
           static_cast<double>(std::max<int64_t>(layout.pixels, lanes + 1));
  };
  const Layout packed = layout_along(packed_shape(input, packing), 1);
  int64_t taps = 1;
  for (const AxisPacking& axis : packing) taps *= axis.packed.kernel;
  // Moving the input overlaps the products only in part, so it counts as one more pass.
  const double cycles = passes(taps * packed.blocks(lanes), layout_along(output, 1)) + passes(1, packed);
  const int64_t folded_taps = packed.channels / input[1];
  if (packer == Packer::Host || folded_taps == 1) return cycles;
  // Each block of the copy reads up to N of the folded taps, and is then stored and loaded again.
  constexpr double kLayerLatencyCycles = 200;
  return cycles + passes(std::min<int64_t>(folded_taps, lanes) + 2, packed) + kLayerLatencyCycles;
}

}  // namespace

std::optional<std::vector<AxisPacking>> choose_packing(const Graph& graph, const Node& node, const Target& target,
                                                       Packer packer, int64_t vectors) {
  const auto* conv = std::get_if<op::Conv>(&node.operation);
  if (conv == nullptr || conv->transposed || conv->groups != 1 || conv->strides.size() > 3) return std::nullopt;
  const Shape& input = graph.shape(node.inputs[0]);
  const Shape& output = graph.shape(node.result);
  if (input[1] >= target.array_size || vectors > target.dram0_depth) return std::nullopt;
  // Growing must not push a model out of a DRAM that is only just large enough.
  const int64_t most_vectors =
      std::min(2 * vectors, std::max(target.dram0_depth / 4, packer == Packer::Host ? vectors : 0));

  std::vector<std::vector<AxisPacking>> choices;
  std::vector<AxisPacking> packing;
  int64_t combinations = 1;
  for (const ConvAxis& axis : conv_axes(graph, node)) {
    choices.push_back(axis_packings(axis));
    packing.push_back(choices.back().front());
    combinations *= std::ssize(choices.back());
  }
  std::optional<std::vector<AxisPacking>> best;
  double best_cycles = 0.85 * estimate_cycles(input, output, packing, target.array_size, packer);
  for (int64_t combination = 1; combination < combinations; ++combination) {
    int64_t rest = combination;
    for (size_t i = 0; i < choices.size(); rest /= std::ssize(choices[i++])) {
      packing[i] = choices[i][rest % std::ssize(choices[i])];
    }
    if (layout_along(packed_shape(input, packing), 1).vectors(target.array_size) > most_vectors) continue;
    const double cycles = estimate_cycles(input, output, packing, target.array_size, packer);
    if (cycles >= best_cycles) continue;
    best = packing;
    best_cycles = cycles;
  }
  return best;
}

Shape packed_shape(const Shape& input, const std::vector<AxisPacking>& packing) {
  Shape shape{input[0], input[1]};
  for (const AxisPacking& axis : packing) {
    shape[1] *= axis.fold();
    shape.push_back(axis.packed.in_size);
  }
  return shape;
}

Tensor pack_weights(const Tensor& weights, const std::vector<AxisPacking>& packing) {
  Tensor packed{.shape = {weights.shape[0], weights.shape[1]}};
  for (const AxisPacking& axis : packing) {
    packed.shape[1] *= axis.fold();
    packed.shape.push_back(axis.packed.kernel);
  }
  packed.floats.resize(packed.size());
  for (int64_t element = 0; element < weights.size(); ++element) {
    int64_t rest = element;
    int64_t tap = 0;
    int64_t taps = 1;
    int64_t channel = 0;
    int64_t folds = 1;
    for (size_t i = packing.size(); i-- > 0; rest /= weights.shape[i + 2]) {
      const int64_t original_tap = rest % weights.shape[i + 2];
      tap += original_tap / packing[i].fold() * taps;
      channel += original_tap % packing[i].fold() * folds;
      taps *= packing[i].packed.kernel;
      folds *= packing[i].fold();
    }
    packed.floats[(rest * folds + channel) * taps + tap] = weights.floats[element];
  }
  return packed;
}

}  // namespace systola
