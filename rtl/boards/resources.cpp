#include "rtl/boards/resources.h"

#include <array>
#include <limits>

#include "arch/extended.h"
#include "arch/int8/arithmetic.h"
#include "arch/target.h"

namespace systola {
namespace {

/// One way to use a RAM block.
struct RamShape {
  int width_bits;
  int depth;
  double blocks;
  double cost;  ///< Yosys's, in LUTs
};

constexpr std::array<RamShape, 13> kBlockRamShapes = {{
    {1, 16384, 0.5, 129},
    {2, 8192, 0.5, 129},
    {4, 4096, 0.5, 129},
    {9, 2048, 0.5, 129},
    {18, 1024, 0.5, 129},
    {36, 512, 0.5, 129},
    {1, 32768, 1, 257},
    {2, 16384, 1, 257},
    {4, 8192, 1, 257},
    {9, 4096, 1, 257},
    {18, 2048, 1, 257},
    {36, 1024, 1, 257},
    {72, 512, 1, 257},
}};
constexpr std::array<RamShape, 1> kUltraRamShapes = {{{72, 4096, 1, 1024}}};

/// Yosys cuts a deep memory into slices, lays them side by side in whole 9-bit bytes, and takes the shape for which the
/// blocks and the multiplexers between slices cost least.
double blocks_for(int width_bits, int depth, std::span<const RamShape> shapes) {
  double lowest_cost = std::numeric_limits<double>::infinity();
  double blocks = 0;
  for (const RamShape& shape : shapes) {
    const int slices = ceil_div(depth, shape.depth);
    const int count = ceil_div(slices * round_up(width_bits, std::min(9, shape.width_bits)), shape.width_bits);
    const double cost = count * shape.cost + (slices == 1 ? 0 : 0.5 * ((slices - 1) * width_bits + slices));
    if (cost >= lowest_cost) continue;
    lowest_cost = cost;
    blocks = count * shape.blocks;
  }
  return blocks;
}

double banked_blocks_for(int width_bits, int depth, int bank_depth, std::span<const RamShape> shapes) {
  double blocks = 0;
  for (int first = 0; first < depth; first += bank_depth) {
    blocks += blocks_for(width_bits, std::min(bank_depth, depth - first), shapes);
  }
  return blocks;
}

/// Each cell has a multiplier, and so has each lane's SIMD unit; Load adds one to a lane, and Drain two.
/// A DSP multiplies 25 bits by 18, so a 32-bit product takes four.
double dsps_for(const Target& target) {
  const int per_lane = 1 + (target.has(Capability::ScaledLoad) ? 1 : 0) + (target.has(Capability::Drain) ? 2 : 0);
  return target.array_size * (target.array_size + per_lane) * (target.types.activation.bits > 18 ? 4 : 1);
}

/// A fixed part for control and the bus, a part for each lane, and one for each cell, which rounds unless sums are
/// wide.
double luts_for(const Target& target, const RtlOptions& options) {
  const double size = target.array_size;
  const double per_lane = target.has(Capability::Drain) ? 1450 : 660;
  const double per_cell = target.has(Capability::WideSums) ? 0 : 28;
  const double datapath = (per_lane * size + per_cell * size * size) * target.types.activation.bits / 16;
  return 5500 + 12 * options.axi_width_bits + datapath;
}

/// A fixed part for control, a part for each DRAM port, one for each lane, and an adder for each cascade of DSPs in
/// each column.
double int8_luts_for(const Architecture& arch, const RtlOptions& options) {
  const double size = arch.array_size;
  const double cascades = size * size / (arch.dsp_generation == 1 ? 2 : 8);
  return 4000 + 13 * arch.dram_ports * options.axi_width_bits + 765 * size + 19 * cascades;
}

/// A DSP of the array serves four weights. Each lane has one more in the window engine, and two in the drain.
Resources int8_resources(const Architecture& arch, const RtlOptions& options) {
  const int size = arch.array_size;
  Resources needs{int8_luts_for(arch, options), size * (size / 4.0 + 3)};

  const int vector_bits = size * int8::kDigitBits;
  const int bank_depth = arch.local_depth / int8::kLocalBanks;
  if (options.use_ultra_ram) {
    needs.ultra_rams = int8::kLocalBanks * blocks_for(vector_bits, bank_depth, kUltraRamShapes);
  } else {
    needs.block_rams = int8::kLocalBanks * blocks_for(vector_bits, bank_depth, kBlockRamShapes);
  }
  const double accumulators = blocks_for(int8::kAccumulatorBits, arch.accumulator_depth, kBlockRamShapes);
  const double tables = blocks_for(2 * int8::kMultiplierBits, int8::kTables * int8::kTableEntries, kBlockRamShapes);
  needs.block_rams += size * (2 * accumulators + tables);
  return needs;
}

}  // namespace

Resources core_resources(const Architecture& arch, const RtlOptions& options) {
  if (arch.data_type == DataType::Int8) return int8_resources(arch, options);
  const Target target(arch);
  const int bits = target.types.activation.bits;
  Resources needs{luts_for(target, options), dsps_for(target)};

  const int vector_bits = arch.array_size * bits;
  if (options.use_ultra_ram) {
    needs.ultra_rams = banked_blocks_for(vector_bits, arch.local_depth, arch.local_bank_depth(), kUltraRamShapes);
  } else {
    needs.block_rams = banked_blocks_for(vector_bits, arch.local_depth, arch.local_bank_depth(), kBlockRamShapes);
  }
  const int sum_bits = arch.array_size * target.types.accumulator.bits;
  needs.block_rams +=
      banked_blocks_for(sum_bits, arch.accumulator_depth, arch.accumulator_bank_depth(), kBlockRamShapes);
  if (target.has(Capability::Drain)) {
    needs.block_rams += arch.array_size * blocks_for(2 * target.types.parameter.bits, kTableEntries, kBlockRamShapes);
  }
  return needs;
}

}  // namespace systola
