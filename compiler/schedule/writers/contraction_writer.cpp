#include "compiler/schedule/writers/contraction_writer.h"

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

void ContractionWriter::write(const Piece& piece) {
  if (work_.layer.contraction.empty()) return;
  const BlockGroup& group = piece.group;
  std::vector<Coverage> coverage(group.count, {std::vector<bool>(piece.tile.count), piece.tile.count});
  for (const BlockProduct& product : group.products)
    write_product(piece, product, coverage[product.block - group.first]);
  for (int i = 0; i < group.count; ++i) fill_with_bias(piece, group.first + i, coverage[i]);
}

void ContractionWriter::write_product(const Piece& piece, const BlockProduct& product, Coverage& coverage) {
  const std::vector<TileRun>& runs = piece.tile.taps[product.source.tap];
  const StoredTile& tile = work_.constants.tiles[product.tile];
  if (runs.empty() || tile.rows.size() == 0) return;
  const bool sets = coverage.remaining > 0 && claim(runs, coverage);
  if (!sets && coverage.remaining > 0 &&
      !every_pixel(runs, [&](int pixel) -> bool { return coverage.started[pixel]; })) {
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

bool ContractionWriter::claim(const std::vector<TileRun>& runs, Coverage& coverage) {
  Coverage claimed = coverage;
  const bool all_new = every_pixel(runs, [&](int pixel) {
    if (claimed.started[pixel]) return false;
    claimed.started[pixel] = true;
    --claimed.remaining;
    return true;
  });
  if (all_new) coverage = std::move(claimed);
  return all_new;
}

void ContractionWriter::fill_with_bias(const Piece& piece, int block, Coverage& coverage) {
  if (coverage.remaining == 0) return;
  // The other rows meet zeros, but whatever they hold could be a NaN in FLOAT32.
  load_weights({}, work_.constants.biases[block]);
  std::vector<bool>& started = coverage.started;
  for (auto first = started.begin(); (first = std::find(first, started.end(), false)) != started.end();) {
    const auto last = std::find(first, started.end(), true);
    work_.assembler.add_counted(Opcode::MatMul, kMatMulZeros, {},
                                {piece.plane_address(block, 0) + (first - started.begin())}, last - first);
    std::fill(first, last, true);
  }
  coverage.remaining = 0;
}

void ContractionWriter::load_weights(const StoredTile& tile, Extent bias) {
  if (loaded_ && loaded_->first.rows == tile.rows && loaded_->second == bias) return;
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
    const Extent local = work_.constant_stream.load_tail(rows, work_.assembler);
    work_.assembler.add(
        systola::load_weights({static_cast<uint32_t>(local.begin)}, static_cast<uint32_t>(local.size())));
    rows.end -= local.size();
  }
}

}  // namespace systola
