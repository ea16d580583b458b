#include "compiler/partition/pixels/pixel_costs.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "compiler/ir/geometry/layout.h"
#include "compiler/ir/geometry/packing.h"
#include "graph/shapes.h"

namespace systola {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// The estimates are rough, so a packed layer must gain this much.
constexpr double kLeastGain = 1.04;
constexpr double kLeastGainCycles = 50;
/// Weights load ahead, but then hold up those of later layers.
constexpr double kExposedWeightsShare = 0.75;
/// A layer that only packs an input has no products to hide behind, while the first weights and instructions take the
/// same DRAM. Such layers take two to three times as long as their transfers alone.
constexpr double kOpeningSlowdown = 2.5;
constexpr double kLayerLatencyCycles = 200;
/// Each row of a picture takes an instruction, which is not quite free.
constexpr double kRowCycles = 0.5;

/// The cycles that a layer keeps each unit busy.
struct Work {
  double array = 0;
  double window = 0;
  double results = 0;
  double transfers = 0;
  double weights = 0;

  double cycles(const Target& target) const {
    return overlapped_cycles({array, window, results, transfers}, target) + kExposedWeightsShare * weights;
  }
};

double vectors_of(const Shape& shape, const Target& target) {
  return static_cast<double>(layout_along(shape, 1).vectors(target.array_size));
}

/// For one tile and the pixels that it serves.
double pass_cycles(double pixels, double row_pixels, const Target& target) {
  if (target.has(Capability::OverlappedUnits)) {
    return std::max<double>(pixels * (1 + kRowCycles / row_pixels), least_tile_cycles(target));
  }
  // Tensil's core stops for each tile, and needs it again whenever the accumulators are full.
  return pixels + 3.0 * target.array_size * (1 + pixels / target.accumulator_depth);
}

/// As many as ConvAxis::pairs gives.
int64_t count_pairs(const ConvAxis& axis, int64_t tap) {
  const auto steps_before = [&](int64_t end) {
    const int64_t distance = std::max<int64_t>(end + axis.pad - tap * axis.dilation, 0);
    return std::min(ceil_div(distance, axis.stride), axis.transposed ? axis.in_size : axis.out_size);
  };
  return steps_before(axis.transposed ? axis.out_size : axis.in_size) - steps_before(0);
}

/// Tensil's instructions step only by powers of two.
bool has_awkward_stride(const BandedConv& banded, const Target& target) {
  const ConvShapes& conv = banded.shapes;
  if (target.has(Capability::Digits) || split_at_axis(conv.output, banded.phases.axis).inner > 1) return false;
  const int64_t stride = conv.axes[banded.phases.axis - 2].stride;
  return !std::has_single_bit(static_cast<uint64_t>(stride)) ||
         ceil_log2(stride) >= std::min(target.stride0_depth, target.stride1_depth);
}

/// The tiles that are not all zero, by their position along the packed axis, their output block, and the holder and the
/// block of their input. Each has the first and the last input lane that it weighs.
using Tiles = std::map<std::array<int64_t, 4>, std::pair<int64_t, int64_t>>;

Tiles find_tiles(const ConvShapes& conv, std::span<const ChannelRange> ranges, const BandedConv& banded,
                 int64_t lanes) {
  const int64_t outputs = conv.output[1];
  const int64_t group_inputs = conv.input[1] / conv.groups;
  const int64_t group_outputs = outputs / conv.groups;
  Tiles tiles;
  for (const BandedConv::Link& link : banded.links) {
    for (int64_t out = 0, end = 0; out < outputs; out = end) {
      const int64_t lane = link.out_phase * outputs + out;
      end = std::min(outputs, out + lanes - lane % lanes);
      for (const ChannelRange& range : ranges) {
        const int64_t first = std::max(range.first, out / group_outputs * group_inputs);
        const int64_t last = std::min(range.first + range.count, ceil_div(end, group_outputs) * group_inputs) - 1;
        const int64_t shift = link.in_phase * range.holder_channels + range.holder_first - range.first;
        for (int64_t block = (first + shift) / lanes; first <= last && block <= (last + shift) / lanes; ++block) {
          auto& [low, high] =
              tiles.try_emplace({link.position, lane / lanes, range.holder, block}, lanes, 0).first->second;
          low = std::min(low, std::max<int64_t>(first + shift - block * lanes, 0));
          high = std::max(high, std::min(last + shift - block * lanes, lanes - 1));
        }
      }
    }
  }
  return tiles;
}

Work tile_work(const ConvShapes& conv, std::span<const ChannelRange> ranges, const BandedConv& banded,
               const Target& target) {
  const ConvShapes& packed = banded.shapes;
  const ConvAxis& along = packed.axes[banded.phases.axis - 2];
  const Shape& coarse = along.transposed ? packed.input : packed.output;
  const int64_t across = layout_along(coarse, 1).pixels / coarse[banded.phases.axis];
  double positions = 1;
  for (const ConvAxis& axis : packed.axes) positions *= &axis == &along ? 1 : static_cast<double>(axis.kernel);

  Work work{.results = vectors_of(packed.output, target)};
  // Where taps take turns within a row, the 8-bit core's array takes one more pass to hand on the sums.
  const bool takes_turns = along.transposed && along.stride > 1 && &along == &packed.axes.back();
  if (takes_turns && target.has(Capability::Digits)) work.array = work.results;
  for (const auto& [place, used] : find_tiles(conv, ranges, banded, target.array_size)) {
    const auto pixels = static_cast<double>(across * count_pairs(along, place[0]));
    if (pixels == 0) continue;
    work.array += positions * pass_cycles(pixels, static_cast<double>(coarse.back()), target);
    // Tensil's instructions load a tile by its inputs, and need no vectors for the zeros at either end.
    const int64_t vectors = target.has(Capability::Digits) ? target.array_size : used.second - used.first + 1;
    work.weights += positions * static_cast<double>(vectors) * dram_cycles_per_vector(target);
  }
  return work;
}

/// The engine takes a cycle for each input of each row of the kernel.
Work filter_work(const ConvShapes& conv, const Target& target) {
  constexpr int64_t kTapsAtOnce = 4;
  const ConvAxis& last = conv.axes.back();
  int64_t passes = std::min(last.kernel, last.stride * ceil_div(last.kernel, last.stride * kTapsAtOnce));
  for (const ConvAxis& axis : llvm::drop_end(conv.axes)) passes *= axis.kernel;
  const double results = vectors_of(conv.output, target);
  return {.window = results * static_cast<double>(passes), .results = results};
}

/// To load or store a tensor, if it is a port or too large to stay. The 8-bit core runs large ones in stripes.
double moving_cycles(const Shape& shape, bool is_port, const Target& target) {
  const double vectors = vectors_of(shape, target);
  const bool travels = is_port || (!target.has(Capability::Digits) && vectors > target.local_depth);
  return travels ? vectors * dram_cycles_per_vector(target) : 0;
}

/// With the taps that the host or the lowering would fold into the channels.
Work banded_work(const ConvShapes& conv, ConvEnds ends, const BandedConv& banded, const Target& target) {
  const ConvShapes& packed = banded.shapes;
  const int64_t vectors = layout_along(packed.input, 1).vectors(target.array_size);
  const Packer packer = ends.is_from_host ? Packer::Host : Packer::Array;
  const bool is_packed = banded.phases.in > 1 || banded.phases.out > 1;
  Work work = tile_work(conv, ends.input.ranges, banded, target);
  const bool reads_port = ends.input.is_port && !ends.input.is_made && banded.phases.in == 1;
  work.transfers = moving_cycles(packed.input, reads_port, target);
  if (const auto folding = choose_packing(is_packed ? packed : conv, target, packer, vectors)) {
    const double folded = packing_cycles(packed, *folding, target, packer);
    if (folded < work.array) work.weights *= folded / work.array;
    work.array = folded;
    // What the host folds is counted already. The array folds in a layer of its own.
    if (reads_port) work.transfers *= ends.is_from_host ? 0 : kOpeningSlowdown;
  }
  return work;
}

bool lies_in_its_lanes(const Slot& slot, int64_t channels, int64_t phases, int64_t lanes) {
  int64_t covered = 0;
  for (const ChannelRange& range : slot.ranges) {
    const bool is_whole = range.count == channels && range.holder_channels == channels;
    const bool fills_blocks = phases == 1 || (channels % lanes == 0 && range.holder_channels % lanes == 0);
    if (!is_whole && !(fills_blocks && range.first % lanes == 0 && range.holder_first % lanes == 0)) return false;
    covered += range.count;
  }
  return covered == channels;
}

double copy_cycles(const Shape& shape, const Slot& slot, Phases phases, const Target& target) {
  const ConvShapes copy = copying_conv(shape, phases.axis);
  const std::optional<BandedConv> banded = band_conv(copy, phases);
  if (!banded || has_awkward_stride(*banded, target)) return kNever;
  Work work = tile_work(copy, slot.ranges, *banded, target);
  work.transfers = moving_cycles(banded->shapes.input, slot.is_port && phases.in < phases.out, target) +
                   moving_cycles(banded->shapes.output, slot.is_port && phases.in > phases.out, target);
  if (slot.is_port && phases.in < phases.out) work.transfers *= kOpeningSlowdown;
  // A packing serves every strategy, and under some the layer's extra tensor goes to DRAM and back.
  const double extra_vectors =
      vectors_of(with_packed_pixels(shape, phases.axis, std::max(phases.in, phases.out)), target);
  const bool may_travel = phases.in != phases.out && !target.has(Capability::Digits);
  return work.cycles(target) + kLayerLatencyCycles +
         (may_travel ? 2 * extra_vectors * dram_cycles_per_vector(target) : 0);
}

}  // namespace

double conv_cycles(const ConvShapes& conv, ConvEnds ends, Phases phases, const Target& target) {
  const bool is_packed = phases.in > 1 || phases.out > 1;
  const bool is_filter = conv.groups > 1 && conv.groups == conv.input[1] && conv.groups == conv.output[1];
  if (!is_packed && is_filter && target.has(Capability::WindowEngine)) return filter_work(conv, target).cycles(target);
  const std::optional<BandedConv> banded = band_conv(conv, phases);
  if (is_packed && (!banded || has_awkward_stride(*banded, target))) return kNever;
  Work work = banded_work(conv, ends, banded.value(), target);
  work.transfers += moving_cycles(banded->shapes.output, ends.result.is_port && phases.out == 1, target);
  return is_packed ? kLeastGain * work.cycles(target) + kLeastGainCycles : work.cycles(target);
}

double repacking_cycles(const Shape& shape, const Slot& slot, int axis, int64_t phases, const Target& target) {
  if (phases == 1 || (slot.is_made && !slot.is_read_plain)) return 0;
  return kLeastGain *
         copy_cycles(shape, slot, slot.is_made ? Phases{axis, phases, 1} : Phases{axis, 1, phases}, target);
}

double summing_cycles(const Shape& shape, int axis, int64_t phases, const Target& target) {
  return vectors_of(with_packed_pixels(shape, axis, phases), target) + (phases > 1 ? kLayerLatencyCycles : 0);
}

double following_cycles(const Graph& graph, const Node& node, const NodeRole& role, const Roles& roles, int64_t phases,
                        const Target& target) {
  if (only_moves(node)) return 0;
  // A drain does most element-wise work for nothing.
  double passes = target.has(Capability::Drain) ? kExposedShare : 1;
  if (const auto* window = std::get_if<op::Window>(&node.operation)) {
    passes = 1;
    for (const op::AxisWindows& along : window->axes) passes += static_cast<double>(along.windows.front().size());
  }
  double cycles = passes * vectors_of(with_packed_pixels(graph.shape(node.result), roles.axis, phases), target);
  for (const auto& [id, slot] : llvm::zip_equal(node.inputs, role.inputs)) {
    const Shape& shape = graph.shape(id);
    if (slot == kNoSlot) {
      cycles += phases > 1 && graph.constant(id) == nullptr ? kLayerLatencyCycles : 0;
    } else if (!lies_in_its_lanes(roles.slots[slot], shape[1], phases, target.array_size)) {
      cycles += copy_cycles(shape, roles.slots[slot], {roles.axis, phases, phases}, target);
    }
  }
  return cycles;
}

}  // namespace systola
