#pragma once

#include <vector>

#include "compiler/ir/machine_network.h"
#include "compiler/schedule/memory/placement.h"

namespace systola {

/// Who reads a staged window. The two have separate room, so that neither evicts the other's or shares its bank.
enum class Reader : uint8_t { Array, VectorUnit };

/// How a layer loads a port, whose blocks are interleaved in DRAM.
enum class PortStaging : uint8_t {
  ByBlock,  ///< with strided moves, which make a burst of each vector
  ByPixel,  ///< all blocks in one move, so that the readers stride through local memory instead
};

/// Pixels of a buffer in DRAM that are staged together, with the gaps between the spans left out.
struct StagedWindow {
  BufferId source = 0;
  Reader reader = Reader::Array;
  int blocks = 0;  ///< of the source
  int pitch = 1;   ///< how many of them share a slot, interleaved: one, or all
  std::vector<Extent> spans;
  int size = 0;  ///< in pixels

  int slot_vectors() const { return size * pitch; }
};

constexpr int kNoWindow = -1;

/// `out` counts from the tile's first pixel. `in` counts from the start of the window or, for a buffer that lives in
/// local memory, of the block.
struct TileRun : Run {
  int window = kNoWindow;
};

/// What a layer reads to compute a range of its pixels.
struct PixelTile {
  int first = 0;
  int count = 0;
  std::vector<std::vector<TileRun>> taps;
  std::vector<StagedWindow> windows;
};

/// Cuts a layer's pixels into tiles, one at a time.
class PixelTiler {
 public:
  /// No window grows beyond `largest_window` vectors.
  PixelTiler(const MachineLayer& layer, const std::vector<Home>& homes, int largest_window,
             PortStaging ports = PortStaging::ByBlock);

  /// Takes time in proportion to the whole layer; use `all` for more than a sample.
  PixelTile one(int tile_pixels, int index) const;
  std::vector<PixelTile> all(int tile_pixels) const;

 private:
  std::vector<PixelTile> cut(int tile_pixels, int first_index, int end_index) const;
  int pitch_of(BufferId source) const;
  void gather_windows(PixelTile& tile) const;

  const LayerOutline& outline_;
  const std::vector<Home>& homes_;
  int largest_window_;
  PortStaging ports_;
  std::vector<Reader> readers_;  ///< of each tap
};

}  // namespace systola
