#include "compiler/lower/kernel.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/ir/layer_structure.h"

namespace systola {
namespace {

/// Scatters a kernel's weights into tiles, one output block at a time.
class ContractionBuilder {
 public:
  ContractionBuilder(TiledLayer& layer, const Kernel& kernel, const TableOperand& input, int lanes)
      : layer_(layer),
        kernel_(kernel),
        lanes_(lanes),
        tile_size_(int64_t{lanes} * lanes),
        positions_(std::ssize(kernel.positions)) {
    add_taps(input);
    find_columns(input);
    slots_.assign(columns_.size() * positions_, kNone);
    layer.contraction.tiles.reserve(kernel.weights.size());
  }

  void add_block(int block) {
    const int64_t first = int64_t{block} * lanes_;
    const int64_t end = std::min(first + lanes_, kernel_.groups * kernel_.group_outputs);
    for (int64_t output = first; output < end;) {
      const int64_t count = std::min(end - output, kernel_.group_outputs - output % kernel_.group_outputs);
      scatter_outputs(output, count);
      output += count;
    }
    layer_.contraction.products.push_back(collect_products());
  }

 private:
  static constexpr int kNone = -1;

  /// A block of a buffer under one of the operand's maps. With a position it makes a Source.
  struct Column {
    int map = 0;
    int block = 0;
  };
  struct Row {
    int column = 0;
    int lane = 0;
  };

  void add_taps(const TableOperand& input) {
    const StructureKind kind = kernel_.kind.value_or(kind_of_groups(kernel_.groups, kernel_.group_inputs));
    const bool has_positions = !is_pooling(kind);
    layer_.outline.structures = {{kind, kernel_.groups, kernel_.group_inputs, kernel_.group_outputs,
                                  has_positions ? positions_ : 1, kernel_.axes, input.is_in_order}};
    const PairTracer tracer(input);
    taps_.assign(input.maps.size() * positions_, kNone);
    for (int64_t position = 0; position < positions_; ++position) {
      std::vector<Tap> taps = tracer.taps(kernel_.positions[position]);
      for (int64_t map = 0; map < std::ssize(taps); ++map) {
        if (taps[map].runs.empty()) continue;
        taps_[map * positions_ + position] = static_cast<int>(layer_.outline.taps.size());
        layer_.outline.taps.push_back(
            {taps[map].source, std::move(taps[map].runs), 0, has_positions ? static_cast<int>(position) : 0});
      }
    }
  }

  void find_columns(const TableOperand& input) {
    llvm::DenseMap<std::pair<int, int>, int> numbers;
    for (const auto& terms : input.channels) {
      first_row_.push_back(rows_.size());
      for (const TableOperand::Term& term : terms) {
        const auto [entry, is_new] = numbers.try_emplace({term.map, term.channel / lanes_}, columns_.size());
        if (is_new) columns_.push_back({term.map, term.channel / lanes_});
        rows_.push_back({entry->second, term.channel % lanes_});
      }
    }
    first_row_.push_back(rows_.size());
  }

  /// The outputs are of one group and one block, so the weights from an input are neighbours in a row of a tile.
  void scatter_outputs(int64_t first, int64_t count) {
    const int64_t group = first / kernel_.group_outputs;
    const int64_t lane = first % lanes_;
    const int64_t base = group * kernel_.group_stride + first % kernel_.group_outputs * kernel_.output_stride;
    for (int64_t input = 0; input < kernel_.group_inputs; ++input) {
      const int64_t channel = group * kernel_.group_inputs + input;
      for (size_t row = first_row_[channel]; row < first_row_[channel + 1]; ++row) {
        for (int64_t position = 0; position < positions_; ++position) {
          add_weights(&kernel_.weights[base + input * kernel_.input_stride + position * kernel_.position_stride], count,
                      rows_[row].column * positions_ + position, int64_t{rows_[row].lane} * lanes_ + lane);
        }
      }
    }
  }

  void add_weights(const float* weights, int64_t count, int64_t slot, int64_t place_in_tile) {
    const int64_t stride = kernel_.output_stride;
    if (slots_[slot] == kNone) {
      int64_t zeros = 0;
      while (zeros < count && weights[zeros * stride] == 0) ++zeros;
      if (zeros == count || !open_tile(slot)) return;
    }
    float* row = &scratch_[slots_[slot] * tile_size_ + place_in_tile];
    for (int64_t j = 0; j < count; ++j) row[j] += weights[j * stride];
  }

  Source source_of(int64_t slot) const {
    const Column& column = columns_[slot / positions_];
    return {taps_[column.map * positions_ + slot % positions_], column.block};
  }

  /// False for a position that sees only padding.
  bool open_tile(int64_t slot) {
    if (source_of(slot).tap == kNone) return false;
    slots_[slot] = static_cast<int>(open_slots_.size());
    open_slots_.push_back(slot);
    scratch_.resize(scratch_.size() + tile_size_);
    return true;
  }

  std::vector<Product> collect_products() {
    std::ranges::sort(open_slots_);
    std::vector<Product> products;
    for (const int64_t slot : open_slots_) {
      const int64_t scratch_tile = std::exchange(slots_[slot], kNone);
      const auto tile = std::span(scratch_).subspan(scratch_tile * tile_size_, tile_size_);
      if (std::ranges::any_of(tile, [](float weight) { return weight != 0; })) {
        products.push_back({source_of(slot), store_tile(tile)});
      }
    }
    open_slots_.clear();
    scratch_.clear();
    // Neighbours that share a tile load it once.
    std::ranges::stable_sort(products, {}, &Product::tile);
    return products;
  }

  int store_tile(std::span<const float> tile) {
    std::vector<float>& tiles = layer_.contraction.tiles;
    const auto number = static_cast<int>(std::ssize(tiles) / tile_size_);
    // Trained weights never repeat, so only a diagonal kernel's tiles are worth looking up.
    if (kernel_.group_stride == 0 && kernel_.input_stride == 0) {
      const auto [entry, is_new] = known_tiles_.try_emplace({tile.begin(), tile.end()}, number);
      if (!is_new) return entry->second;
    }
    llvm::append_range(tiles, tile);
    return number;
  }

  TiledLayer& layer_;
  const Kernel& kernel_;
  int lanes_;
  int64_t tile_size_;
  int64_t positions_;
  std::vector<int> taps_;  ///< by map and position
  std::vector<Column> columns_;
  std::vector<Row> rows_;
  std::vector<size_t> first_row_;  ///< for each input channel, and one for the end
  std::vector<int> slots_;         ///< by column and position: the block's tile in `scratch_`
  std::vector<int64_t> open_slots_;
  std::vector<float> scratch_;
  std::map<std::vector<float>, int> known_tiles_;
};

}  // namespace

Kernel diagonal_kernel(StructureKind kind, int64_t channels, std::vector<Pairs> positions,
                       std::span<const float> weights) {
  return {.positions = std::move(positions), .groups = channels, .weights = weights, .kind = kind};
}

void build_contraction(TiledLayer& layer, const Kernel& kernel, const TableOperand& input, int lanes) {
  ContractionBuilder builder(layer, kernel, input, lanes);
  for (int block = 0; block < layer.outline.blocks; ++block) builder.add_block(block);
  layer.contraction.bias.assign(int64_t{layer.outline.blocks} * lanes, 0);
}

}  // namespace systola
