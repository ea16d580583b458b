#include "compiler/tile/packing.h"

#include <algorithm>

#include "arch/integers.h"

namespace systola {
namespace {

/// The first leaves the axis as it is.
std::vector<AxisPacking> axis_packings(const ConvAxis& axis) {
  constexpr int64_t kLargestFold = 64;
  std::vector<AxisPacking> packings{{1, axis}};
  for (int64_t fold = 2; fold <= std::min(axis.kernel, kLargestFold); ++fold) {
    const int64_t kernel = ceil_div(axis.kernel, fold);
    const int64_t reach = fold * axis.dilation;
    if (kernel > 1 && reach % axis.stride != 0) continue;
    const int64_t dilation = kernel > 1 ? reach / axis.stride : 1;
    packings.push_back({fold,
                        {.in_size = axis.out_size + (kernel - 1) * dilation,
                         .out_size = axis.out_size,
                         .kernel = kernel,
                         .dilation = dilation}});
  }
  return packings;
}

struct PackingCost {
  double vectors = 0;
  double cycles = 0;
};

PackingCost estimate(const ConvSizes& conv, const std::vector<AxisPacking>& packing, int64_t lanes) {
  int64_t channels = conv.inputs;
  auto pixels = static_cast<double>(conv.batch);
  auto passes = static_cast<double>(conv.batch * ceil_div(conv.outputs, lanes));
  for (const AxisPacking& axis : packing) {
    channels *= axis.fold;
    pixels *= static_cast<double>(axis.packed.in_size);
    passes *= static_cast<double>(axis.packed.out_size * axis.packed.kernel);
  }
  const auto blocks = static_cast<double>(ceil_div(channels, lanes));
  // Loading the input overlaps the products only in part.
  return {pixels * blocks, (passes + pixels) * blocks};
}

}  // namespace

std::vector<int64_t> AxisPacking::indices(const ConvAxis& original) const {
  std::vector<int64_t> indices;
  for (int64_t position = 0; position < packed.in_size; ++position) {
    for (int64_t tap = 0; tap < fold; ++tap) {
      const int64_t index = position * original.stride - original.pad + tap * original.dilation;
      indices.push_back(index >= 0 && index < original.in_size ? index : -1);
    }
  }
  return indices;
}

std::optional<std::vector<AxisPacking>> choose_packing(const ConvSizes& conv, int lanes, int64_t most_vectors) {
  std::vector<std::vector<AxisPacking>> choices;
  std::vector<AxisPacking> packing;
  int64_t combinations = 1;
  for (const ConvAxis& axis : conv.axes) {
    choices.push_back(axis_packings(axis));
    packing.push_back(choices.back().front());
    combinations *= std::ssize(choices.back());
  }
  std::optional<std::vector<AxisPacking>> best;
  double best_cycles = 0.85 * estimate(conv, packing, lanes).cycles;
  for (int64_t combination = 1; combination < combinations; ++combination) {
    int64_t rest = combination;
    for (size_t i = 0; i < choices.size(); rest /= std::ssize(choices[i++])) {
      packing[i] = choices[i][rest % std::ssize(choices[i])];
    }
    const PackingCost cost = estimate(conv, packing, lanes);
    if (cost.vectors > static_cast<double>(most_vectors) || cost.cycles >= best_cycles) continue;
    best = packing;
    best_cycles = cost.cycles;
  }
  return best;
}

Tensor pack_weights(const Tensor& weights, const std::vector<AxisPacking>& packing) {
  Tensor packed{.shape = {weights.shape[0], weights.shape[1]}};
  for (const AxisPacking& axis : packing) {
    packed.shape[1] *= axis.fold;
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
      tap += original_tap / packing[i].fold * taps;
      channel += original_tap % packing[i].fold * folds;
      taps *= packing[i].packed.kernel;
      folds *= packing[i].fold;
    }
    packed.floats[(rest * folds + channel) * taps + tap] = weights.floats[element];
  }
  return packed;
}

}  // namespace systola
