#include "compiler/report/program_tables.h"

#include <algorithm>
#include <array>
#include <map>

#include "arch/access.h"
#include "arch/artifacts/for_each_instruction.h"
#include "arch/int8/access.h"
#include "arch/isa/memory_name.h"
#include "arch/layer_map.h"
#include "arch/target.h"
#include "rtl/trace.h"
#include "support/text.h"
#include "support/text_table.h"

namespace systola {
namespace {

using Rows = std::vector<std::vector<std::string>>;

int64_t vectors_of(const Instruction& instruction) { return instruction.count; }

int64_t vectors_of(const int8::Instruction& instruction) {
  return instruction.opcode == int8::Opcode::NoOp ? 0 : instruction.vectors();
}

/// Some instructions, and the vectors that they handle.
struct Tally {
  void add(int64_t count) {
    ++instructions;
    vectors += count;
    longest = std::max(longest, count);
  }

  std::string mean() const {
    return instructions == 0 ? "-" : with_commas((vectors + instructions / 2) / instructions);
  }

  int64_t instructions = 0;
  int64_t vectors = 0;
  int64_t longest = 0;
};

/// A row for each layer: its name, then the `cells` of a Counts that was given each of its instructions.
template <typename Counts>
std::string print_by_layer(const Artifacts& artifacts, std::vector<std::string> headings) {
  const LayerMap layers(artifacts.metadata);
  std::vector<Counts> counts(layers.layer_count());
  for_each_instruction(artifacts, [&](int64_t index, const auto& instruction) {
    const int layer = layers.layer_of(index);
    if (layer != LayerMap::kNoLayer) counts[layer].add(instruction);
  });
  Rows rows = {std::move(headings)};
  for (int layer = 0; layer < layers.layer_count(); ++layer) {
    std::vector<std::string>& row = rows.emplace_back(counts[layer].cells());
    row.insert(row.begin(), layers.name(layer));
  }
  return print_table(rows);
}

struct UnitWork {
  void add(const Instruction& instruction) {
    ++instructions;
    vectors.at(static_cast<size_t>(unit_of(instruction))) += instruction.count;
  }

  /// The columns are those of the other cores, but that the last counts the drain, and the one for weights the window
  /// engine.
  void add(const int8::Instruction& instruction) {
    ++instructions;
    if (!unit_of(instruction)) return;
    Unit column = trace_unit(*unit_of(instruction));
    if (instruction.target == 1 && column == Unit::Dram0Read) column = Unit::Dram1Read;
    if (instruction.target == 1 && column == Unit::Dram0Write) column = Unit::Dram1Write;
    vectors.at(static_cast<size_t>(column)) += vectors_of(instruction);
  }

  std::vector<std::string> cells() const {
    std::vector<std::string> row = {with_commas(instructions)};
    for (size_t unit = 0; unit < static_cast<size_t>(Unit::Decoder); ++unit) row.push_back(with_commas(vectors[unit]));
    return row;
  }

  int64_t instructions = 0;
  std::array<int64_t, kUnitCount> vectors{};
};

struct Partitions {
  void add(const Instruction& instruction) {
    const bool leaves_accumulators =
        instruction.opcode == Opcode::Drain ||
        (instruction.opcode == Opcode::DataMove && instruction.flow() == Flow::AccumulatorToLocal);
    if (leaves_accumulators) blocks.add(instruction.count);
    // A tile may take several loads, and serve several products.
    if (instruction.opcode == Opcode::LoadWeights) has_new_tile = true;
    if (instruction.opcode != Opcode::MatMul) return;
    if (has_new_tile) tiles.add(0);
    tiles.vectors += instruction.count;
    has_new_tile = false;
  }

  void add(const int8::Instruction& instruction) {
    if (instruction.opcode == int8::Opcode::Drain) blocks.add(instruction.count);
    if (instruction.opcode != int8::Opcode::MatMul || instruction.reads_zeros) return;
    if (instruction.loads_constants) tiles.add(0);
    tiles.vectors += instruction.vectors();
  }

  std::vector<std::string> cells() const {
    return {with_commas(tiles.instructions), tiles.mean(), with_commas(blocks.instructions), blocks.mean(),
            with_commas(blocks.longest)};
  }

  Tally tiles;
  Tally blocks;
  bool has_new_tile = false;
};

std::string kind_of(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::MatMul: return "MatMul";
    case Opcode::LoadWeights: return "LoadWeights";
    case Opcode::Simd: return "SIMD";
    case Opcode::Load: return "Load";
    case Opcode::Drain: return "Drain";
    case Opcode::LoadParameters: return "LoadParameters";
    case Opcode::DataMove: break;
    default: return "Other";
  }
  const Accesses accesses(instruction);
  return std::string("DataMove ") + memory_name(accesses.begin()[0].memory) + " to " +
         memory_name(accesses.begin()[1].memory);
}

std::string kind_of(const int8::Instruction& instruction) {
  const char* dram = memory_name(instruction.target == 0 ? Memory::Dram0 : Memory::Dram1);
  switch (instruction.opcode) {
    case int8::Opcode::NoOp: return "NoOp";
    case int8::Opcode::Load: return std::string("Load from ") + dram;
    case int8::Opcode::Store: return std::string("Store to ") + dram;
    case int8::Opcode::MatMul: return "MatMul";
    case int8::Opcode::Filter: return "Filter";
    case int8::Opcode::Maximum: return "Maximum";
    case int8::Opcode::LaneMaximum: return "LaneMaximum";
    case int8::Opcode::Drain: return "Drain";
    case int8::Opcode::LoadTable: return "LoadTable";
    default: return "Other";
  }
}

/// By memory and stride.
struct Strides {
  void add(const Instruction& instruction) {
    for (const Access& access : Accesses(instruction)) tallies[{access.memory, access.step}].add(access.count);
  }

  void add(const int8::Instruction& instruction) {
    for (const int8::Access& access : int8::Accesses(instruction, lanes)) {
      tallies[{access.memory, access.step}].add(int64_t{access.count} * access.rows);
    }
  }

  int lanes;
  std::map<std::pair<Memory, int64_t>, Tally> tallies;
};

}  // namespace

std::string print_unit_work(const Artifacts& artifacts) {
  const bool has_window = Target(artifacts.arch).has(Capability::WindowEngine);
  return print_by_layer<UnitWork>(
      artifacts, {"Layer", "Instructions", "DRAM0 read", "DRAM0 written", "DRAM1 read", "DRAM1 written",
                  has_window ? "Window engine" : "Weight rows", "Array vectors", has_window ? "Drain" : "Vector unit"});
}

std::string print_partitions(const Artifacts& artifacts) {
  return print_by_layer<Partitions>(
      artifacts, {"Layer", "Weight tiles", "Vectors a tile", "Result partitions", "Mean vectors", "Most vectors"});
}

std::string print_strides(const Artifacts& artifacts) {
  Strides strides{artifacts.arch.array_size};
  for_each_instruction(artifacts, [&](int64_t /*index*/, const auto& instruction) { strides.add(instruction); });
  Rows rows = {{"Memory", "Stride", "Accesses", "Vectors", "Mean vectors", "Most vectors"}};
  for (const auto& [key, tally] : strides.tallies) {
    rows.push_back({memory_name(key.first), std::to_string(key.second), with_commas(tally.instructions),
                    with_commas(tally.vectors), tally.mean(), with_commas(tally.longest)});
  }
  return print_table(rows);
}

std::string print_instruction_counts(const Artifacts& artifacts) {
  std::map<std::string, Tally> tallies;
  Tally total;
  for_each_instruction(artifacts, [&](int64_t /*index*/, const auto& instruction) {
    tallies[kind_of(instruction)].add(vectors_of(instruction));
    total.add(vectors_of(instruction));
  });
  Rows rows = {{"Instruction", "Count", "Vectors", "Mean vectors"}};
  const auto add_row = [&](const std::string& kind, const Tally& tally) {
    rows.push_back({kind, with_commas(tally.instructions), with_commas(tally.vectors), tally.mean()});
  };
  for (const auto& [kind, tally] : tallies) add_row(kind, tally);
  add_row("Total", total);
  return print_table(rows);
}

}  // namespace systola
