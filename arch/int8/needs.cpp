#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "arch/int8/access.h"
#include "arch/int8/waits.h"

namespace systola::int8 {
namespace {

/// The latest instruction that did something to each vector of a DRAM. Moves are contiguous, so it keeps stretches.
class LatestInDram {
 public:
  int32_t find(const Access& access) const {
    int32_t latest = kNoInstruction;
    for (auto at = std::prev(stretches_.upper_bound(access.first));
         at != stretches_.end() && at->first <= access.last(); ++at) {
      latest = std::max(latest, at->second);
    }
    return latest;
  }

  void set(const Access& access, int32_t index) {
    const int64_t end = access.last() + 1;
    const auto beyond = stretches_.upper_bound(end);
    const int32_t after = std::prev(beyond)->second;
    stretches_.erase(stretches_.lower_bound(access.first), beyond);
    stretches_.emplace_hint(stretches_.emplace_hint(beyond, end, after), access.first, index);
  }

 private:
  std::map<int64_t, int32_t> stretches_{{0, kNoInstruction}};  ///< by their first vectors
};

/// The same for local memory, where walks skip vectors.
class LatestInLocal {
 public:
  int32_t find(const Access& access) {
    int32_t latest = kNoInstruction;
    for_each(access, [&](int32_t entry) { latest = std::max(latest, entry); });
    return latest;
  }

  void set(const Access& access, int32_t index) {
    for_each(access, [index](int32_t& entry) { entry = index; });
  }

 private:
  template <typename Visit>
  void for_each(const Access access, Visit visit) {
    if (access.last() >= std::ssize(entries_)) entries_.resize(access.last() + 1, kNoInstruction);
    access.for_each([&, entries = entries_.data()](int64_t address) { visit(entries[address]); });
  }

  std::vector<int32_t> entries_;
};

/// What each unit has done to one memory.
template <typename Latest>
class History {
 public:
  void add_needs(const Access& access, Needs& needs) {
    for (const Unit unit : kUnits) {
      if (has_written_[unit]) needs[unit] = std::max(needs[unit], writes_[unit].find(access));
      if (has_read_[unit] && access.writes) needs[unit] = std::max(needs[unit], reads_[unit].find(access));
    }
  }

  void record(const Access& access, Unit unit, int32_t index) {
    (access.writes ? writes_ : reads_)[unit].set(access, index);
    (access.writes ? has_written_ : has_read_)[unit] = true;
  }

 private:
  ByUnit<Latest> reads_;
  ByUnit<Latest> writes_;
  // Most units only ever do one of the two to a memory, which saves half of the searches.
  ByUnit<bool> has_read_{};
  ByUnit<bool> has_written_{};
};

}  // namespace

std::vector<Needs> find_needs(std::span<const Instruction> program, int lanes) {
  History<LatestInLocal> local;
  std::array<History<LatestInDram>, 2> drams;
  const auto in_memory = [&](const Access& access, auto visit) {
    access.memory == Memory::Local ? visit(local) : visit(drams.at(access.memory == Memory::Dram0 ? 0 : 1));
  };
  std::vector<Needs> all(program.size());
  for (int32_t index = 0; index < std::ssize(program); ++index) {
    Needs& needs = all[index];
    needs.fill(kNoInstruction);
    const Accesses accesses(program[index], lanes);
    for (const Access& access : accesses) in_memory(access, [&](auto& history) { history.add_needs(access, needs); });
    for (const Access& access : accesses) {
      in_memory(access, [&](auto& history) { history.record(access, *unit_of(program[index]), index); });
    }
  }
  return all;
}

}  // namespace systola::int8
