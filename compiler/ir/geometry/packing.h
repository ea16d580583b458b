#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "arch/target.h"
#include "compiler/ir/geometry/conv_geometry.h"

namespace systola {

/// Moves taps of a convolution's kernel into its channels, along one axis. Position j of the packed input holds what
/// the first few taps read for output j, so the next few find theirs some positions on. To fold the whole kernel is
/// im2col, and to fold as many taps as the stride is space-to-depth.
struct AxisPacking {
  ConvAxis gather;  ///< makes the packed input, with a channel for each of its taps
  ConvAxis packed;  ///< the convolution that is left

  int64_t fold() const { return gather.kernel; }
};

enum class Packer : uint8_t { Host, Array };

/// A weight tile takes this long to load, however few vectors follow it.
int least_tile_cycles(const Target& target);

/// For each vector of a long transfer.
double dram_cycles_per_vector(const Target& target);

/// Of the work of all units but the busiest, the share that does not hide behind it.
constexpr double kExposedShare = 0.25;

/// Rough cycles for a layer that keeps each of several units busy for so long.
double overlapped_cycles(std::initializer_list<double> units, const Target& target);

/// Rough cycles to pack a convolution's input, to move it and to multiply it.
double packing_cycles(const ConvShapes& conv, const std::vector<AxisPacking>& packing, const Target& target,
                      Packer packer);

/// For a dense convolution with fewer input channels than lanes, the packing of each axis that takes the fewest cycles
/// and at most doubles an input of `vectors`. Nothing for any other, or if no packing gains much.
std::optional<std::vector<AxisPacking>> choose_packing(const ConvShapes& conv, const Target& target, Packer packer,
                                                       int64_t vectors);

/// One part of each axis's packing.
std::vector<ConvAxis> axes_of(const std::vector<AxisPacking>& packing, ConvAxis AxisPacking::*part);

/// The shape of the packed input, whose channel (c * fold_0 + tap_0) * fold_1 + tap_1 ... comes from channel c.
Shape packed_shape(const Shape& input, const std::vector<AxisPacking>& packing);

/// The weights, in ONNX's layout, for the packed input.
Tensor pack_weights(const Tensor& weights, const std::vector<AxisPacking>& packing);

}  // namespace systola
