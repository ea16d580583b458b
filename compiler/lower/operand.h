#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/geometry/runs.h"
#include "compiler/ir/geometry/view.h"

namespace systola {

/// A view as the table of pixels by channels that a layer wants to read. Each channel is a sum of terms, and each term
/// is one channel of a buffer under a map of pixels. Most views need one term a channel and very few maps; the reader
/// folds the maps into its runs and the channels into its weight tiles.
struct TableOperand {
  struct PixelMap {
    BufferId buffer = 0;
    Pairs pairs;  ///< from the table's pixels, as `out`, to the buffer's; a pixel that is missing is zero

    auto operator<=>(const PixelMap&) const = default;
  };
  struct Term {
    int map = 0;
    int channel = 0;
  };

  int64_t pixels = 0;
  std::vector<PixelMap> maps;
  std::vector<std::vector<Term>> channels;
  bool is_in_order = false;  ///< it is the whole of one buffer, as that lies
};

/// The view, broadcast to `shape`, as a table in the given layout. See broadcast_offsets for what that must be.
TableOperand make_operand(const View& view, const Shape& shape, const Layout& layout);

/// Carries pairs that read an operand's pixels through to its buffers.
class PairTracer {
 public:
  explicit PairTracer(const TableOperand& operand);

  /// A tap for each of the operand's maps. It has no runs if the pairs miss the map.
  std::vector<Tap> taps(const Pairs& pairs) const;

 private:
  struct Hop {
    int map = 0;
    int pixel = 0;
  };

  const TableOperand& operand_;
  std::vector<int64_t> first_hop_;  ///< for each pixel, and one for the end
  std::vector<Hop> hops_;
};

/// For each block, the map (as the source's tap) and the block that hold all of its pixels in the right lanes. Nothing
/// if any block is otherwise, since only the array moves data between lanes.
std::optional<std::vector<Source>> aligned_blocks(const TableOperand& operand, int lanes);

/// Rough array cycles to pass over an operand once.
struct OperandCost {
  int64_t dense = 0;     ///< for an output block that reads every channel
  int64_t diagonal = 0;  ///< for all output blocks, if each reads only its own channels
  int64_t plain = 0;     ///< either of those, after a copy
};

OperandCost estimate_cost(const TableOperand& operand, int lanes);

}  // namespace systola
