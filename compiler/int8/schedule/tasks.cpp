#include "compiler/int8/schedule/tasks.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "arch/int8/fields.h"

namespace systola::int8 {
namespace {

Opcode opcode_for(Work work, Unit unit) {
  if (unit == Unit::Array) return Opcode::MatMul;
  switch (work) {
    case Work::Maximum: return Opcode::Maximum;
    case Work::LaneMaximum: return Opcode::LaneMaximum;
    default: return Opcode::Filter;
  }
}

class TaskWriter {
 public:
  TaskWriter(const DigitNetwork& network, int stage, const SweptStage& swept, const std::vector<BufferPieces>& buffers)
      : network_(network),
        index_(stage),
        stage_(network.stages[stage]),
        swept_(swept),
        buffers_(buffers),
        result_(buffers[stage_.result]) {
    for (const Pattern& pattern : swept.patterns) {
      legs_.push_back(find_legs(pattern, result_.cuts, buffers[pattern.source].cuts));
    }
  }

  void write(std::vector<Task>& tasks) {
    for (chunk_ = 0; chunk_ < result_.chunks(); ++chunk_) {
      finishing_.clear();
      for (block_ = 0; block_ < stage_.outline.blocks; ++block_) {
        unit_ = swept_.blocks[block_].unit;
        write_block();
        tasks.push_back({index_, chunk_, unit_, std::exchange(operations_, {}), table_loads()});
      }
    }
  }

 private:
  int chunk_pixels() const { return result_.cuts[chunk_ + 1] - result_.cuts[chunk_]; }

  /// The array and the window engine have a table each.
  uint8_t table() const { return unit_ == Unit::Array ? 0 : 1; }

  std::vector<Operation> table_loads() const {
    std::vector<Operation> loads;
    for (size_t half = 0; half < swept_.table.size(); ++half) {
      const auto entry = static_cast<uint32_t>((2 * size_t{table()} + half) * kTableEntries / 2);
      loads.push_back({{.opcode = Opcode::LoadTable, .count = kUsedEntries, .number = entry}});
      loads.back().bind(kSource, swept_.table[half]);
    }
    return loads;
  }

  void write_block() {
    const std::vector<Sweep>& sweeps = swept_.blocks[block_].sweeps;
    const std::vector<const Sweep*> finishing =
        has_scattered_operands() ? std::vector<const Sweep*>() : last_sweeps(sweeps);
    for (const Sweep& sweep : sweeps) {
      if (!llvm::is_contained(finishing, &sweep)) write_sweep(sweep, false);
    }
    for (const Sweep* sweep : finishing) write_sweep(*sweep, true);
    if (!finishing.empty()) return;
    for (const Operation& drain : drains(0, chunk_pixels())) {
      operations_.push_back({{.opcode = opcode_for(Work::Filter, unit_),
                              .count = drain.instruction.count,
                              .accumulator = {drain.instruction.result, 1},
                              .reads_zeros = true,
                              .finishes = true}});
      operations_.push_back(drain);
    }
  }

  /// Those that can finish the chunk's sums, each of them the last with its pattern.
  std::vector<const Sweep*> last_sweeps(const std::vector<Sweep>& sweeps) {
    std::map<int, const Sweep*> lasts;
    for (const Sweep& sweep : sweeps) lasts[sweep.pattern] = &sweep;
    std::vector<int> patterns;
    patterns.reserve(lasts.size());
    for (const auto& [pattern, sweep] : llvm::reverse(lasts)) patterns.push_back(pattern);
    const auto [known, is_new] = finishing_.try_emplace(patterns);
    if (is_new) known->second = choose_finishing(std::move(patterns));
    std::vector<const Sweep*> found;
    found.reserve(known->second.size());
    for (const int pattern : known->second) found.push_back(lasts[pattern]);
    return found;
  }

  std::vector<int> choose_finishing(std::vector<int> patterns) const {
    // Taps that lose pixels to the padding leave gaps which no other fits, so the widest come first.
    std::ranges::stable_sort(patterns, std::greater(), [&](int pattern) {
      int vectors = 0;
      for (const Leg& leg : legs_[pattern][chunk_]) vectors += leg.vectors();
      return vectors;
    });
    std::vector<std::span<const Leg>> candidates;
    candidates.reserve(patterns.size());
    for (const int pattern : patterns) candidates.emplace_back(legs_[pattern][chunk_]);
    std::vector<int> chosen = finishing_patterns(candidates, chunk_pixels());
    for (int& index : chosen) index = patterns[index];
    return chosen;
  }

  bool has_operand() const { return stage_.combination != Combination::None && stage_.operands[block_].tap >= 0; }

  /// Whether they are in more pieces than the Drains of one instruction should hold in local memory.
  bool has_scattered_operands() {
    constexpr size_t kMostPieces = 4;
    if (!has_operand()) return false;
    std::set<PieceId> pieces;
    for (const Operation& drain : drains(0, chunk_pixels()))
      pieces.insert({drain.pieces[kSource], drain.pieces[kLowSource]});
    pieces.erase(kNoPiece);
    return pieces.size() > kMostPieces;
  }

  void write_sweep(const Sweep& sweep, bool finishes) {
    const Pattern& pattern = swept_.patterns[sweep.pattern];
    const DigitBuffer& source = network_.buffers[pattern.source];
    const Opcode opcode = opcode_for(stage_.work, unit_);
    for (const Leg& leg : legs_[sweep.pattern][chunk_]) {
      Operation operation{{.opcode = opcode,
                           .count = static_cast<uint32_t>(leg.count),
                           .rows = static_cast<uint16_t>(leg.rows),
                           .source = leg.source,
                           .accumulator = leg.accumulator,
                           .lanes = static_cast<uint8_t>(sweep.lanes),
                           .taps = static_cast<uint8_t>(pattern.taps),
                           .lead = static_cast<uint8_t>(leg.lead),
                           .trail = static_cast<uint8_t>(leg.trail),
                           .finishes = finishes}};
      const auto read = [&](Role role, int digit) {
        const int plane = source.plane(sweep.pass.source.block, digit);
        operation.bind(role, {buffers_[pattern.source].piece(plane, leg.source_chunk), leg.source.first});
      };
      if (opcode == Opcode::MatMul || opcode == Opcode::Filter) {
        read(kSource, sweep.pass.digit);
        operation.bind(kConstants, constants_of(sweep));
        operation.instruction.zero_point = sweep.pass.zero_point;
        operation.instruction.is_high = sweep.pass.is_high;
        operation.instruction.loads_constants = opcode == Opcode::MatMul;
      } else {
        read(kSource, kHighDigit);
        operation.instruction.wide_source = stage_.wide_maximum && source.digits > 1;
        if (operation.instruction.wide_source) read(kLowSource, kLowDigit);
      }
      operations_.push_back(operation);
      if (!finishes) continue;
      const int rows_apart = leg.accumulator.row_step == leg.count ? 1 : leg.rows;
      for (int row = 0; row < rows_apart; ++row) {
        const int first = leg.accumulator.at(row, 0);
        llvm::append_range(operations_, drains(first, first + leg.vectors() / rows_apart));
      }
    }
  }

  PieceAddress constants_of(const Sweep& sweep) const {
    if (stage_.work != Work::ComputedTiles) return sweep.constants;
    const ComputedTile& tile = stage_.computed_tiles[sweep.pass.tile];
    const int plane = network_.buffers[tile.buffer].plane(tile.block, sweep.pass.tile_digit);
    return buffers_[tile.buffer].locate(plane, tile.first_pixel);
  }

  /// For pixels of the chunk.
  std::vector<Operation> drains(int first, int end) {
    std::vector<Operation> found;
    const DigitBuffer& result = network_.buffers[stage_.result];
    while (first < end) {
      Operation drain{{.opcode = Opcode::Drain,
                       .unit = unit_,
                       .count = static_cast<uint32_t>(end - first),
                       .target = stage_.table.empty() ? uint8_t{0} : table(),
                       .loads_constants = true,
                       .wide_result = result.digits > 1,
                       .uses_table = !stage_.table.empty()}};
      drain.bind(kConstants, swept_.blocks[block_].parameters);
      drain.bind(kResult, {result_.piece(result.plane(block_, kHighDigit), chunk_), first});
      if (result.digits > 1) drain.bind(kLowResult, {result_.piece(result.plane(block_, kLowDigit), chunk_), first});
      if (has_operand()) bind_operand(drain, stage_.operands[block_], result_.cuts[chunk_] + first);
      found.push_back(drain);
      first += static_cast<int>(drain.instruction.count);
    }
    return found;
  }

  /// Shortens the Drain to the operands that it can reach with even steps, within a piece.
  void bind_operand(Operation& drain, const Source& operand, int first_pixel) {
    const BufferId id = stage_.outline.taps[operand.tap].source;
    const BufferPieces& buffer = buffers_[id];
    const std::span<const int> reads = std::span(reads_of(operand.tap)).subspan(first_pixel, drain.instruction.count);
    const int chunk_end = buffer.cuts[chunk_of(buffer.cuts, reads[0]) + 1];
    const int step = reads.size() > 1 ? std::clamp(reads[1] - reads[0], 0, (1 << kSourceStepBits) - 1) : 0;
    uint32_t count = 1;
    while (count < reads.size() && reads[count] == reads[count - 1] + step && reads[count] < chunk_end) ++count;

    Instruction& instruction = drain.instruction;
    instruction.count = count;
    instruction.combination = stage_.combination;
    instruction.source.step = static_cast<uint16_t>(step);
    instruction.wide_source = stage_.wide_operands && network_.buffers[id].digits > 1;
    const auto locate = [&](int digit) {
      return buffer.locate(network_.buffers[id].plane(operand.block, digit), reads[0]);
    };
    drain.bind(kSource, locate(kHighDigit));
    if (instruction.wide_source) drain.bind(kLowSource, locate(kLowDigit));
  }

  /// The pixel that an operand's tap reads for each of the result.
  const std::vector<int>& reads_of(int tap) {
    const auto [reads, is_new] = operand_reads_.try_emplace(tap, stage_.outline.pixels);
    if (!is_new) return reads->second;
    for (const Run& run : stage_.outline.taps[tap].runs) {
      for (int i = 0; i < run.count; ++i) reads->second[run.out + i * run.out_step] = run.in + i * run.in_step;
    }
    return reads->second;
  }

  const DigitNetwork& network_;
  int index_;
  const DigitStage& stage_;
  const SweptStage& swept_;
  const std::vector<BufferPieces>& buffers_;
  const BufferPieces& result_;
  std::vector<std::vector<std::vector<Leg>>> legs_;  ///< by pattern and chunk
  std::map<int, std::vector<int>> operand_reads_;

  int chunk_ = 0;
  int block_ = 0;
  Unit unit_ = Unit::Array;
  std::map<std::vector<int>, std::vector<int>>
      finishing_;  ///< the patterns that finish this chunk, by all of a block's
  std::vector<Operation> operations_;
};

}  // namespace

std::vector<Task> write_tasks(const DigitNetwork& network, const std::vector<SweptStage>& swept,
                              const std::vector<BufferPieces>& buffers) {
  std::vector<Task> tasks;
  for (int stage = 0; stage < std::ssize(swept); ++stage)
    TaskWriter(network, stage, swept[stage], buffers).write(tasks);
  return tasks;
}

}  // namespace systola::int8
