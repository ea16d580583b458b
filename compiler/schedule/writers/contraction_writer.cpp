#include "compiler/schedule/writers/contraction_writer.h"

#include <llvm/ADT/BitVector.h>

#include <algorithm>

namespace systola {
namespace {

/// Calls `visit` with each output pixel of the runs until it returns false, and says whether it never did.
template <typename Visit>
bool every_pixel(const std::vector<TileRun>& runs, Visit visit) {
  for (const TileRun& run : runs) {
    for (int i = 0; i < run.count; ++i) {
      if (!visit(run.out + i * run.out_step)) return false;
    }
  }
  return true;
}

}  // namespace

/// Which of a block's accumulators hold a sum yet. The first product to reach one sets it, with the bias.
struct ContractionWriter::Coverage {
  llvm::BitVector started;

  /// Marks the runs' pixels and returns true if all of them are new, once each; else changes nothing.
  bool claim(const std::vector<TileRun>& runs) {
    llvm::BitVector claimed = started;
    const bool all_new = every_pixel(runs, [&](int pixel) {
      if (claimed.test(pixel)) return false;
      claimed.set(pixel);
      return true;
    });
    if (all_new) started = std::move(claimed);
    return all_new;
  }
};

void ContractionWriter::write(const Piece& piece) {
  if (work_.layer.contraction.empty()) return;
  const BlockGroup& group = piece.group;
  std::vector<Coverage> coverage(group.count, {llvm::BitVector(piece.tile.count)});
  for (const BlockProduct& product : group.products)
    write_product(piece, product, coverage[product.block - group.first]);
  for (int i = 0; i < group.count; ++i) fill_with_bias(piece, group.first + i, coverage[i]);
}

void ContractionWriter::write_product(const Piece& piece, const BlockProduct& product, Coverage& coverage) {
  const std::vector<TileRun>& runs = piece.tile.taps[product.source.tap];
  const StoredTile& tile = work_.constants.tiles[product.tile];
  if (runs.empty() || tile.rows.size() == 0) return;
  const bool is_full = coverage.started.all();
  const bool sets = !is_full && coverage.claim(runs);
  if (!is_full && !sets && !every_pixel(runs, [&](int pixel) { return coverage.started.test(pixel); })) {
    fill_with_bias(piece, product.block, coverage);
  }
  load_weights(tile, sets ? work_.constants.biases[product.block] : Extent{});
  const int64_t base = piece.plane_address(product.block, 0);
  for (const TileRun& run : runs) {
    const Walk input = work_.inputs.locate(product.source, run);
    work_.assembler.add_counted(Opcode::MatMul, sets ? 0 : kMatMulAccumulate, input, {base + run.out, run.out_step},
                                run.count);
  }
}

void ContractionWriter::fill_with_bias(const Piece& piece, int block, Coverage& coverage) {
  llvm::BitVector& started = coverage.started;
  if (started.all()) return;
  // The other rows meet zeros, but whatever they hold could be a NaN in FLOAT32.
  load_weights({}, work_.constants.biases[block]);
  for (int first = started.find_first_unset(); first >= 0; first = started.find_next_unset(first)) {
    const int next = started.find_next(first);
    const int end = next < 0 ? piece.tile.count : next;
    work_.assembler.add_counted(Opcode::MatMul, kMatMulZeros, {}, {piece.plane_address(block, 0) + first}, end - first);
    started.set(first, end);
  }
}

void ContractionWriter::load_weights(const StoredTile& tile, Extent bias) {
  if (loaded_ == std::pair(tile, bias)) return;
  loaded_ = {tile, bias};
  const int64_t most = int64_t{1} << InstructionLayout(work_.target).address1_bits;
  const auto load_zeros = [&](int64_t rows) {
    for (; rows > 0; rows -= most) work_.assembler.add(load_zero_weights(static_cast<uint32_t>(std::min(rows, most))));
  };
  // Each load pushes the earlier rows up, so the last rows go first and the bias last.
  load_zeros(work_.target.array_size - tile.leading_zeros - tile.rows.size());
  load_rows(tile.rows);
  load_zeros(tile.leading_zeros + 1 - bias.size());
  load_rows(bias);
}

void ContractionWriter::load_rows(Extent rows) {
  while (rows.size() > 0) {
    const Extent local = work_.weights.load_tail(rows, work_.assembler);
    work_.assembler.add(
        systola::load_weights({static_cast<uint32_t>(local.begin)}, static_cast<uint32_t>(local.size())));
    rows.end -= local.size();
  }
}

}  // namespace systola
