#include "compiler/schedule/writers/action_writer.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

#include "support/error.h"

namespace systola {

ActionWriter::ActionWriter(const Workspace& workspace, const std::vector<Home>& homes, SlotPool result_pool,
                           HeldParameters& held)
    : work_(workspace), homes_(homes), result_pool_(std::move(result_pool)), held_(held) {}

void ActionWriter::write(const Piece& piece) {
  const std::vector<Action>& actions = work_.layer.actions;
  // A table is long, so it loads while the array works, and not behind an action that waits for the sums.
  const auto tables = llvm::find_if(work_.constants.tables, [](const auto& by_block) { return !by_block.empty(); });
  if (tables != work_.constants.tables.end()) load_table(*tables, piece.group.first);
  for (int block = piece.group.first; block < piece.group.first + piece.group.count; ++block) {
    for (size_t index = 0; index < actions.size(); ++index) {
      std::visit([&](const auto& action) { write(action, Site{piece, block, index}); }, actions[index]);
    }
  }
}

void ActionWriter::write(const action::Fetch& fetch, const Site& site) {
  const Source source = fetch.sources[site.block];
  if (source.tap < 0) return;
  const bool scales = !fetch.multipliers.empty();
  if (scales) load_parameters(ParameterSet::Load, work_.constants.values[site.action][site.block]);
  const int64_t base = site.piece.plane_address(site.block, fetch.plane);
  for (const TileRun& run : site.piece.tile.taps[source.tap]) {
    const Walk from = work_.inputs.locate(source, run);
    const Walk to{base + run.out, run.out_step};
    if (scales) {
      work_.assembler.add_counted(Opcode::Load, fetch.adds ? kLoadAccumulate : 0, from, to, run.count);
    } else {
      work_.assembler.move(fetch.adds ? Flow::LocalAddToAccumulator : Flow::LocalToAccumulator, from, to, run.count);
    }
  }
}

void ActionWriter::write(const action::SetRegister& set, const Site& site) {
  const Extent value = work_.constants.values[site.action][site.block];
  if (set.sources.empty() && value.size() == 0) {
    work_.assembler.add(simd({SimdOp::Zero, 0, 0, set.target}, 0, 0, 0));
    return;
  }
  Walk from;
  if (set.sources.empty()) {
    from.address = work_.parameters.load(value, work_.assembler);
  } else {
    const Source source = set.sources[site.block];
    from = work_.inputs.locate(source, site.piece.tile.taps[source.tap].at(0));
  }
  // Only an accumulator can feed a register.
  const int64_t spare = site.piece.spare_address();
  work_.assembler.move(Flow::LocalToAccumulator, from, {spare}, 1);
  work_.assembler.add(simd({SimdOp::Move, 0, 0, set.target}, kSimdRead, 0, static_cast<uint32_t>(spare)));
}

void ActionWriter::write(const action::SimdLoop& loop, const Site& site) {
  for (int pixel = 0; pixel < site.piece.tile.count; ++pixel) {
    const auto address = [&](int plane) {
      return static_cast<uint32_t>(site.piece.plane_address(site.block, plane) + pixel);
    };
    for (const action::PlaneOperation& step : loop.body) {
      const SimdOperation& operation = step.operation;
      const bool reads = operation.op != SimdOp::Zero && (operation.left == 0 || operation.right == 0);
      const bool writes = operation.destination == 0;
      const int flags = (reads ? kSimdRead : 0) | (writes ? kSimdWrite : 0) | (step.adds ? kSimdAccumulate : 0);
      work_.assembler.add(simd(operation, static_cast<uint8_t>(flags), writes ? address(step.write_plane) : 0,
                               reads ? address(step.read_plane) : 0));
    }
  }
}

void ActionWriter::write(const action::Store& store, const Site& site) {
  const PixelTile& tile = site.piece.tile;
  const Home& home = homes_[store.buffer];
  const Walk destination{home.address(site.block, tile.first), home.pixel_step};
  const bool maximum = store.drain && store.drain->maximum;
  if (!home.is_local() && !maximum) result_turn_ = result_pool_.take(work_.assembler.position());
  const Walk local = home.is_local() ? destination : Walk{result_pool_.address(result_turn_)};
  const Walk plane{site.piece.plane_address(site.block, store.plane)};
  if (store.drain) {
    load_table(work_.constants.tables[site.action], site.block);
    load_parameters(ParameterSet::Drain, work_.constants.values[site.action][site.block]);
  }
  const int count = home.unbroken(tile.first, 1, tile.count);
  drain(store, local, plane, count);
  drain(store, {home.address(site.block, tile.first + count)}, {plane.address + count}, tile.count - count);
  if (!home.is_local() && !is_stored_again(store, site.action)) {
    work_.assembler.move(Flow::LocalToDram0, local, destination, tile.count);
  }
}

void ActionWriter::drain(const action::Store& store, Walk local, Walk plane, int count) {
  if (!store.drain) return work_.assembler.move(Flow::AccumulatorToLocal, local, plane, count);
  const int flags = static_cast<int>(store.drain->activation) | (store.drain->maximum ? kDrainMaximum : 0);
  work_.assembler.add_counted(Opcode::Drain, static_cast<uint8_t>(flags), local, plane, count);
}

void ActionWriter::load_table(const std::vector<Extent>& tables, int block) {
  if (!tables.empty()) load_parameters(ParameterSet::Table, tables[block % tables.size()]);
}

void ActionWriter::load_parameters(ParameterSet set, Extent rows) {
  Extent& held = held_.at(static_cast<size_t>(set));
  if (rows.size() == 0 || rows == held) return;
  held = rows;
  const uint32_t address = work_.parameters.load(rows, work_.assembler);
  work_.assembler.add(
      {Opcode::LoadParameters, static_cast<uint8_t>(set), {}, {address}, {}, static_cast<uint32_t>(rows.size())});
}

bool ActionWriter::is_stored_again(const action::Store& store, size_t action) const {
  const std::vector<Action>& actions = work_.layer.actions;
  for (size_t index = action + 1; index < actions.size(); ++index) {
    const auto* next = std::get_if<action::Store>(&actions[index]);
    if (next == nullptr) continue;
    SYSTOLA_CHECK(next->buffer == store.buffer || !next->drain || !next->drain->maximum,
                  "layer {} stores another buffer between the drains of one maximum", work_.layer.outline.name);
    return next->buffer == store.buffer;
  }
  return false;
}

}  // namespace systola
