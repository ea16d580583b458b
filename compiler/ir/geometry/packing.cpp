#include "compiler/ir/geometry/packing.h"

#include <algorithm>
#include <numeric>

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

}  // namespace

int least_tile_cycles(const Target& target) {
  constexpr int kDigitTileDelay = 10;
  return target.array_size + (target.has(Capability::Digits) ? kDigitTileDelay : 1);
}

double dram_cycles_per_vector(const Target& target) {
  const MemorySystem& memory = target.memory;
  // Only the 8-bit core spreads one transfer over its ports.
  const double beat_bytes = memory.beat_bytes * (target.has(Capability::Digits) ? memory.ports : 1);
  return std::max(1.0, target.vector_bytes() / std::min(beat_bytes, memory.bytes_per_cycle));
}

double overlapped_cycles(std::initializer_list<double> units, const Target& target) {
  const double all = std::accumulate(units.begin(), units.end(), 0.0);
  const double busiest = std::max(units);
  return target.has(Capability::OverlappedUnits) ? busiest + kExposedShare * (all - busiest) : all;
}

double packing_cycles(const ConvShapes& conv, const std::vector<AxisPacking>& packing, const Target& target,
                      Packer packer) {
  const int lanes = target.array_size;
  const auto passes = [&](int64_t tiles, const Layout& layout) {
    return static_cast<double>(tiles * layout.blocks(lanes)) *
           static_cast<double>(std::max<int64_t>(layout.pixels, least_tile_cycles(target)));
  };
  const Layout packed = layout_along(packed_shape(conv.input, packing), 1);
  int64_t taps = 1;
  for (const AxisPacking& axis : packing) taps *= axis.packed.kernel;
  const double products = passes(taps * packed.blocks(lanes), layout_along(conv.output, 1));
  if (packer == Packer::Host)
    return overlapped_cycles({products, dram_cycles_per_vector(target) * passes(1, packed)}, target);
  // Moving the input overlaps the products only in part, so it counts as one more pass.
  const double cycles = products + passes(1, packed);
  const int64_t folded_taps = packed.channels / conv.input[1];
  if (folded_taps == 1) return cycles;
  // The copy moves the input too. Each of its blocks reads up to N of the folded taps, and is then stored.
  constexpr double kLayerLatencyCycles = 200;
  return cycles + passes(1, layout_along(conv.input, 1)) + passes(std::min<int64_t>(folded_taps, lanes) + 1, packed) +
         kLayerLatencyCycles;
}

std::optional<std::vector<AxisPacking>> choose_packing(const ConvShapes& conv, const Target& target, Packer packer,
                                                       int64_t vectors) {
  if (conv.is_transposed() || conv.groups != 1 || conv.axes.size() > 3) return std::nullopt;
  const Shape& input = conv.input;
  if (input[1] >= target.array_size || vectors > target.dram0_depth) return std::nullopt;
  // Growing must not push a model out of a DRAM that is only just large enough.
  const int64_t most_vectors =
      std::min(2 * vectors, std::max(target.dram0_depth / 4, packer == Packer::Host ? vectors : 0));

  std::vector<std::vector<AxisPacking>> choices;
  std::vector<AxisPacking> packing;
  int64_t combinations = 1;
  for (const ConvAxis& axis : conv.axes) {
    choices.push_back(axis_packings(axis));
    packing.push_back(choices.back().front());
    combinations *= std::ssize(choices.back());
  }
  std::optional<std::vector<AxisPacking>> best;
  double best_cycles = 0.85 * packing_cycles(conv, packing, target, packer);
  for (int64_t combination = 1; combination < combinations; ++combination) {
    int64_t rest = combination;
    for (size_t i = 0; i < choices.size(); rest /= std::ssize(choices[i++])) {
      packing[i] = choices[i][rest % std::ssize(choices[i])];
    }
    if (layout_along(packed_shape(input, packing), 1).vectors(target.array_size) > most_vectors) continue;
    const double cycles = packing_cycles(conv, packing, target, packer);
    if (cycles >= best_cycles) continue;
    best = packing;
    best_cycles = cycles;
  }
  return best;
}

std::vector<ConvAxis> axes_of(const std::vector<AxisPacking>& packing, ConvAxis AxisPacking::*part) {
  std::vector<ConvAxis> axes(packing.size());
  std::ranges::transform(packing, axes.begin(), part);
  return axes;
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
