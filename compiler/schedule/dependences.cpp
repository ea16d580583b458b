#include "compiler/schedule/dependences.h"

#include <algorithm>
#include <array>

namespace systola {
namespace {

constexpr int32_t kNone = -1;

/// The latest instruction of one stream to read, or to write, each vector of one memory.
class Marks {
 public:
  void mark(const Access& access, int32_t index) {
    if (access.last() >= std::ssize(latest_)) latest_.resize(access.last() + 1, kNone);
    std::fill(latest_.begin() + access.first, latest_.begin() + access.last() + 1, index);
    newest_ = index;
  }

  /// The latest mark within the access, or `known` if that is later.
  int32_t latest(const Access& access, int32_t known) const {
    if (newest_ <= known) return known;
    const int64_t end = std::min(access.last() + 1, std::ssize(latest_));
    for (int64_t address = access.first; address < end; ++address) known = std::max(known, latest_[address]);
    return known;
  }

 private:
  std::vector<int32_t> latest_;
  int32_t newest_ = kNone;
};

struct StreamMarks {
  Marks reads;
  Marks writes;
};

using Latest = std::array<int32_t, kStreamCount>;

}  // namespace

Dependences::Dependences(const Program& program, std::span<const Stream> streams) {
  std::array<std::array<StreamMarks, kStreamCount>, 4> marks;  // by memory
  std::array<Latest, kStreamCount> awaited{};                  // what each stream has already waited for
  for (Latest& latest : awaited) latest.fill(kNone);
  starts_.reserve(program.size() + 1);
  starts_.push_back(0);
  for (int32_t index = 0; index < std::ssize(program); ++index) {
    const Stream stream = streams[index];
    Latest needed = awaited[stream];
    for (const Access& access : Accesses(program[index])) {
      auto& by_stream = marks[static_cast<size_t>(access.memory)];
      for (Stream other = 0; other < kStreamCount; ++other) {
        if (other == stream) continue;
        needed[other] = by_stream[other].writes.latest(access, needed[other]);
        if (access.writes) needed[other] = by_stream[other].reads.latest(access, needed[other]);
      }
      (access.writes ? by_stream[stream].writes : by_stream[stream].reads).mark(access, index);
    }
    for (Stream other = 0; other < kStreamCount; ++other) {
      if (needed[other] != awaited[stream][other]) earlier_.push_back(needed[other]);
    }
    awaited[stream] = needed;
    starts_.push_back(static_cast<uint32_t>(earlier_.size()));
  }
}

}  // namespace systola
