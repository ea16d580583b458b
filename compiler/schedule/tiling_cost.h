#pragma once

#include <map>
#include <vector>

#include "compiler/schedule/pixel_tile.h"
#include "compiler/schedule/tiling.h"

namespace systola {

/// A quick estimate of a layer's cycles from one sample tile, good for ranking tilings and nothing else.
class TilingCost {
 public:
  /// Groups may have any power of two of blocks up to `largest_group`, or all of them.
  TilingCost(const TilingProblem& problem, int largest_group);

  double cycles(Tiling tiling, const PixelTile& sample) const;

 private:
  /// The cycles that each unit spends on one tile of pixels.
  struct Load {
    double array = 0;
    double vector = 0;
    double instructions = 0;
    double reads = 0;
    double writes = 0;
    double unhidden = 0;  ///< of the transfers, those that too few slots keep from overlapping
    double lead_in = 0;   ///< what the array waits for before the first tile
  };

  /// What it costs that a tile's inputs are cut into several windows.
  struct Crowding {
    size_t windows = 1;  ///< the most that one product walks through, which hold their slots together
    double reloads = 0;  ///< cycles, for products that walk through more than there are slots, and so find none
  };

  void add_products(const PixelTile& tile, Load& load) const;
  void add_actions(const PixelTile& tile, Load& load) const;
  void add_transfers(Tiling tiling, const PixelTile& tile, Load& load) const;
  double transfer_cycles(bool is_strided, int64_t vectors) const;
  double loading_cycles(const StagedWindow& window) const;
  Crowding find_crowding(const PixelTile& tile, size_t slots) const;
  double count_instructions(const PixelTile& tile, size_t tap) const;

  const TilingProblem& problem_;
  bool is_serial_;        ///< the units take turns, as Tensil's do
  double vector_cycles_;  ///< on the bus
  double strided_vector_cycles_;
  std::vector<int64_t> products_by_tap_;  ///< how many products use each tap
  double vectors_per_pixel_ = 0;          ///< through the array, over the whole layer
  /// For each buffer: how many of its blocks the vector unit reads, and, by log2 of the group size, how many the array
  /// reads summed over the groups. The last entry is for a group of all blocks.
  std::map<BufferId, int64_t> fetched_blocks_;
  std::map<BufferId, std::vector<int64_t>> multiplied_blocks_;
};

}  // namespace systola
