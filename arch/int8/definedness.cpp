#include "arch/int8/definedness.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <functional>
#include <unordered_map>
#include <vector>

#include "arch/int8/access.h"
#include "arch/int8/arithmetic.h"
#include "arch/int8/text.h"
#include "support/text.h"

namespace systola::int8 {
namespace {

/// A flag for each vector of a DRAM, which may be far too deep for an array.
class DramFlags {
 public:
  auto operator[](int64_t address) { return pages_[address / kPageVectors][address % kPageVectors]; }

  void set(int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) (*this)[first + i] = true;
  }

 private:
  static constexpr int kPageVectors = 4096;

  std::unordered_map<int64_t, std::bitset<kPageVectors>> pages_;
};

/// Knows which vectors follow from the inputs and the constants alone.
class DefinedState {
 public:
  explicit DefinedState(const Artifacts& artifacts)
      : lanes_(artifacts.arch.array_size), local_(artifacts.arch.local_depth) {
    accumulators_.fill(std::vector<bool>(artifacts.arch.accumulator_depth));
    for (const Region& input : artifacts.inputs) drams_[0].set(input.base, input.size);
    for (const Constants& part : artifacts.constants) drams_[1].set(part.base, std::ssize(part.bytes) / lanes_);
  }

  bool in_dram0(int64_t address) { return drams_[0][address]; }

  void record(const Instruction& it) {
    const int first = it.source.first;
    if (it.opcode == Opcode::Drain) return record_drain(it);
    if (it.opcode != Opcode::NoOp && (unit_of(it) == Unit::Array || unit_of(it) == Unit::Window))
      return record_sums(it);
    for (int64_t i = 0; i < it.count; ++i) {
      if (it.opcode == Opcode::Load) local_[first + i] = drams_.at(it.target)[it.number + i];
      if (it.opcode == Opcode::Store) drams_.at(it.target)[it.number + i] = local_[first + i];
      if (it.opcode == Opcode::LoadTable) entries_[it.number + i] = local_[first + i * kEntryBytes / lanes_];
      if (it.opcode == Opcode::Identify) local_[first] = true;
    }
  }

 private:
  bool all_local(int first, int count) const {
    return std::all_of(local_.begin() + first, local_.begin() + first + count, std::identity());
  }

  bool word(const Instruction& it, int row, int item) const {
    const int address = it.source.at(row, item);
    return local_[address] && (!it.wide_source || local_[address - it.source.first + it.low_source]);
  }

  /// All that goes into an item's new sum, but for its accumulator. Any instruction but a Filter has one tap.
  bool inputs(const Instruction& it, int row, int item) const {
    const int end = std::min(item + it.taps - it.lead, it.filter_inputs());
    for (int input = std::max(item - it.lead, 0); input < end; ++input) {
      if (!word(it, row, input)) return false;
    }
    return true;
  }

  void record_sums(const Instruction& it) {
    if (it.loads_constants && !it.reads_zeros) tile_ = all_local(it.constants, it.lanes);
    bool weights = it.opcode != Opcode::MatMul || tile_;
    if (it.opcode == Opcode::Filter && !it.reads_zeros) weights = all_local(it.constants, it.taps);
    std::vector<bool>& accumulators = accumulators_[*unit_of(it)];
    sums_.clear();
    taken_ = 0;
    for (int row = 0; row < it.rows; ++row) {
      for (int item = 0; item < static_cast<int>(it.count); ++item) {
        const int address = it.accumulator.at(row, item);
        const bool sum = accumulators[address] && (it.reads_zeros || (weights && inputs(it, row, item)));
        if (it.finishes) sums_.push_back(sum);
        accumulators[address] = sum || it.finishes || it.reads_zeros;
      }
    }
  }

  void record_drain(const Instruction& it) {
    if (it.loads_constants) parameters_ = all_local(it.constants, kParameterRows);
    bool constants = parameters_;
    for (int entry = 0; it.uses_table && entry < kTableEntries; ++entry) {
      constants =
          constants && (entry % (kTableEntries / 2) >= kUsedEntries || entries_[it.target * kTableEntries + entry]);
    }
    for (int item = 0; item < static_cast<int>(it.count); ++item, ++taken_) {
      const bool result = constants && sums_[taken_] && (it.combination == Combination::None || word(it, 0, item));
      local_[it.result + item] = result;
      if (it.wide_result) local_[it.low_result + item] = result;
    }
  }

  int lanes_;
  std::array<DramFlags, 2> drams_;
  std::vector<bool> local_;
  ByUnit<std::vector<bool>> accumulators_;
  std::vector<bool> sums_;
  size_t taken_ = 0;
  bool tile_ = false;
  bool parameters_ = false;
  std::bitset<size_t{kTables} * kTableEntries> entries_;
};

const char* trespass(const Access& access, const Artifacts& artifacts) {
  if (access.memory == Memory::Dram0 && access.last() >= artifacts.arch.dram0_depth - 2) {
    return "touches a vector that the drivers' probe uses";
  }
  if (access.memory != Memory::Dram1 || !access.writes) return nullptr;
  for (const Constants& part : artifacts.constants) {
    const int64_t end = part.base + std::ssize(part.bytes) / artifacts.arch.array_size;
    if (std::max(access.first, part.base) < std::min(access.last() + 1, end)) {
      return "overwrites constants that later runs need";
    }
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> find_broken_rule(std::span<const Instruction> program, const Artifacts& artifacts) {
  DefinedState defined(artifacts);
  for (size_t index = 0; index < program.size(); ++index) {
    for (const Access& access : Accesses(program[index], artifacts.arch.array_size)) {
      if (const char* fault = trespass(access, artifacts)) {
        return fmt::format("instruction {} ({}) {}", index, to_string(program[index]), fault);
      }
    }
    defined.record(program[index]);
  }
  for (const Region& output : artifacts.outputs) {
    for (int64_t vector = 0; vector < output.size; ++vector) {
      if (defined.in_dram0(output.base + vector)) continue;
      return fmt::format("vector {} of output {} depends on what an earlier run left behind", vector,
                         printable(output.name));
    }
  }
  return {};
}

}  // namespace systola::int8
