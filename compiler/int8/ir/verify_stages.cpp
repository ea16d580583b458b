#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "compiler/int8/ir/stage_text.h"
#include "compiler/int8/ir/stages.h"
#include "compiler/ir/layer_taps.h"
#include "support/error.h"

namespace systola::int8 {
namespace {

class StageVerifier {
 public:
  /// `filled` tells which buffers are complete.
  StageVerifier(const StageNetwork& network, const Stage& stage, const llvm::BitVector& filled)
      : network_(network), stage_(stage), outline_(stage.outline), filled_(filled) {}

  void run() const {
    expect(exists(stage_.result) && !filled_[stage_.result], "its result is missing or filled already");
    const TiledBuffer& result = network_.buffers[stage_.result];
    expect(result.blocks == outline_.blocks && result.pixels == outline_.pixels, "its result is of another size");
    for (const Tap& tap : outline_.taps) {
      expect(is_ready(tap.source), "a tap reads a buffer that no earlier stage makes");
      expect(stays_within(tap, outline_.pixels, network_.buffers[tap.source].pixels),
             "a run leaves its buffer or the stage");
    }
    for (const ComputedTile& tile : stage_.computed_tiles) {
      expect(is_ready(tile.buffer) && stays_within(tile, network_.buffers[tile.buffer], network_.lanes),
             "a computed tile leaves its buffer, or comes before it");
    }
    check_products();
    check_operands();
    check_numbers(result.channels);
  }

 private:
  void expect(bool holds, std::string_view fault) const {
    SYSTOLA_CHECK(holds, "a stage is inconsistent: {}\n{}", fault, print_stage(stage_, network_.lanes));
  }

  bool exists(BufferId buffer) const { return buffer >= 0 && buffer < std::ssize(network_.buffers); }
  bool is_ready(BufferId buffer) const { return exists(buffer) && filled_[buffer]; }

  const Tap& checked_tap(const Source& source) const {
    expect(source.tap >= 0 && source.tap < std::ssize(outline_.taps), "a source names no tap");
    const Tap& tap = outline_.taps[source.tap];
    expect(source.block >= 0 && source.block < network_.buffers[tap.source].blocks, "a source names no block");
    return tap;
  }

  int64_t tile_count() const {
    const int64_t vectors = std::ssize(stage_.weights) / network_.lanes;
    if (stage_.work == Work::ComputedTiles) return std::ssize(stage_.computed_tiles);
    return stage_.work == Work::Tiles ? vectors / network_.lanes : vectors;
  }

  void check_products() const {
    expect(std::ssize(stage_.products) == outline_.blocks, "the products are not listed for each block");
    const bool is_maximum = stage_.work == Work::Maximum || stage_.work == Work::LaneMaximum;
    for (const std::vector<Product>& products : stage_.products) {
      std::vector<int> visits(is_maximum ? outline_.pixels : 0);
      for (const Product& product : products) {
        const Tap& tap = checked_tap(product.source);
        if (is_maximum) count_visits(tap, visits);
        expect(is_maximum || (product.tile >= 0 && product.tile < tile_count()), "a product names no tile");
      }
      expect(!llvm::is_contained(visits, 0), "a pixel is the maximum of nothing");
    }
  }

  void check_operands() const {
    const bool combines = stage_.combination != Combination::None;
    expect(std::ssize(stage_.operands) == (combines ? outline_.blocks : 0), "the operands do not suit the combination");
    for (const Source& source : stage_.operands) {
      if (source.tap < 0 && stage_.combination == Combination::Add) continue;
      expect(reaches_all_once(checked_tap(source), outline_.pixels), "an operand does not reach every pixel once");
    }
  }

  void check_numbers(int channels) const {
    const int64_t lanes = int64_t{outline_.blocks} * network_.lanes;
    const auto is_finite = [](float value) { return std::isfinite(value); };
    for (const LaneValues* values :
         {&stage_.gain, &stage_.bias, &stage_.positive, &stage_.negative, &stage_.intercept}) {
      expect(std::ssize(*values) == lanes && llvm::all_of(*values, is_finite), "a lane lacks a finite number");
    }
    expect(std::ssize(stage_.low) == lanes && std::ssize(stage_.high) == lanes, "a lane lacks its bounds");
    for (int64_t lane = 0; lane < lanes; ++lane) {
      expect(stage_.low[lane] <= stage_.high[lane], "a lane's bounds cross");
      expect(lane < channels || (stage_.low[lane] == 0 && stage_.high[lane] == 0), "a spare lane is not held at zero");
    }
  }

  const StageNetwork& network_;
  const Stage& stage_;
  const LayerOutline& outline_;
  const llvm::BitVector& filled_;
};

}  // namespace

void verify_stages(const StageNetwork& network) {
  llvm::BitVector filled;
  for (const TiledBuffer& buffer : network.buffers) {
    filled.push_back(buffer.kind == BufferKind::Input || buffer.kind == BufferKind::Constant);
  }
  for (const Stage& stage : network.stages) {
    StageVerifier(network, stage, filled).run();
    filled[stage.result] = true;
  }
  SYSTOLA_CHECK(filled.all(), "no stage makes buffer '{}'", network.buffers[filled.find_first_unset()].name);
}

}  // namespace systola::int8
