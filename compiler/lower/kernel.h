#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/tiled_network.h"
#include "compiler/lower/operand.h"

namespace systola {

/// A linear map between tables. Convolutions, matrix products, sums over windows and copies are all of this form: at
/// each position, output pixels read input pixels, and each output channel weighs the input channels of its group.
struct Kernel {
  std::vector<Pairs> positions;
  int64_t groups = 1;
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;

  std::span<const float> weights;
  /// How far apart neighbours lie in `weights`.
  int64_t group_stride = 0;
  int64_t input_stride = 0;
  int64_t output_stride = 0;
  int64_t position_stride = 1;

  /// As in Structure. Without a kind, the groups tell it.
  std::optional<StructureKind> kind;
  std::vector<ConvAxis> axes;
};

/// The kernel that keeps channels apart and gives them all the same weight at a position.
Kernel diagonal_kernel(StructureKind kind, int64_t channels, std::vector<Pairs> positions,
                       std::span<const float> weights);

/// Gives an empty layer the structure, taps, products and tiles of a kernel, and a bias of zeros. Tiles of zeros are
/// left out.
void build_contraction(TiledLayer& layer, const Kernel& kernel, const TableOperand& input, int lanes);

}  // namespace systola
