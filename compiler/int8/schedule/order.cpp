#include "compiler/int8/schedule/order.h"

#include <algorithm>
#include <limits>
#include <list>
#include <utility>

#include "compiler/int8/schedule/pace.h"
#include "compiler/int8/schedule/room.h"

namespace systola::int8 {
namespace {

constexpr int kNoTask = -1;

struct Node {
  /// Each task whose result it reads, and how many cycles after its own start it first does.
  std::vector<std::pair<int, int64_t>> sources;
  int64_t cycles = 0;
  int vectors = 0;  ///< of its result
  int readers = 0;
};

std::vector<Node> link_tasks(const std::vector<Task>& tasks, const std::vector<Piece>& pieces, const Target& target) {
  std::vector<Node> nodes(tasks.size());
  std::vector<int> writers(pieces.size(), kNoTask);
  std::vector<int> last_readers(tasks.size(), kNoTask);
  for (int index = 0; index < std::ssize(tasks); ++index) {
    Node& node = nodes[index];
    Pace pace(target);
    for (const Operation& operation : tasks[index].operations) {
      const int64_t start = pace.issue(operation.instruction, 0).start;
      for_each_piece(operation, [&](Role role, PieceId piece) {
        if (writers[piece] == index) return;
        if (role >= kResult) {
          writers[piece] = index;
          node.vectors += pieces[piece].size;
        } else if (writers[piece] != kNoTask && std::exchange(last_readers[writers[piece]], index) != index) {
          node.sources.emplace_back(writers[piece], start);
          ++nodes[writers[piece]].readers;
        }
      });
    }
    node.cycles = pace.free_cycle(tasks[index].unit);
  }
  return nodes;
}

/// For each stripe, the last stages make their share, and the earlier ones what those need.
std::vector<int> stripe_order(const std::vector<Task>& tasks, const std::vector<Node>& nodes,
                              const std::vector<Chain>& chains) {
  struct Progress {
    int first_task = 0;
    int blocks = 0;
    int chunks = 0;
    int done = 0;
    int wanted = 0;
    int first_reader = std::numeric_limits<int>::max();

    int task(int chunk, int block = 0) const { return first_task + chunk * blocks + block; }
  };
  std::vector<Progress> stages(chains.empty() ? 0 : chains.back().end);
  for (int index = 0; index < std::ssize(tasks); ++index) {
    Progress& stage = stages[tasks[index].stage];
    if (stage.chunks == 0) stage.first_task = index;
    stage.blocks += tasks[index].chunk == 0 ? 1 : 0;
    stage.chunks = tasks[index].chunk + 1;
    for (const auto& [source, delay] : nodes[index].sources) {
      int& reader = stages[tasks[source].stage].first_reader;
      reader = std::min(reader, tasks[index].stage);
    }
  }

  std::vector<int> order;
  for (const Chain& chain : chains) {
    for (int stripe = 1; stripe <= chain.stripes; ++stripe) {
      for (int index = chain.end; index-- > chain.first;) {
        Progress& stage = stages[index];
        if (stage.first_reader >= chain.end || stripe == chain.stripes) {
          stage.wanted = std::max(stage.wanted, static_cast<int>(int64_t{stage.chunks} * stripe / chain.stripes));
        }
        for (int task = stage.task(stage.done); task < stage.task(stage.wanted); ++task) {
          for (const auto& [source, delay] : nodes[task].sources) {
            int& wanted = stages[tasks[source].stage].wanted;
            wanted = std::max(wanted, tasks[source].chunk + 1);
          }
        }
      }
      for (int index = chain.first; index < chain.end; ++index) {
        Progress& stage = stages[index];
        for (int block = 0; block < stage.blocks; ++block) {
          for (int chunk = stage.done; chunk < stage.wanted; ++chunk) order.push_back(stage.task(chunk, block));
        }
        stage.done = stage.wanted;
      }
    }
  }
  return order;
}

/// Counts the vectors that have been made and are still to be read.
class Liveness {
 public:
  explicit Liveness(const std::vector<Node>& nodes) : nodes_(nodes), reads_(nodes.size()) {}

  int64_t vectors() const { return vectors_; }

  void run(int task) {
    if (nodes_[task].readers > 0) vectors_ += nodes_[task].vectors;
    for (const auto& [source, delay] : nodes_[task].sources) {
      if (++reads_[source] == nodes_[source].readers) vectors_ -= nodes_[source].vectors;
    }
  }

 private:
  const std::vector<Node>& nodes_;
  std::vector<int> reads_;
  int64_t vectors_ = 0;
};

/// Gives each task its start.
std::vector<int> fill_idle_time(std::vector<Task>& tasks, const std::vector<Node>& nodes, const std::vector<int>& order,
                                const Room& room) {
  constexpr size_t kTasksSearched = 160;
  constexpr int64_t kLeastGain = 24;
  constexpr int64_t kNotStarted = std::numeric_limits<int64_t>::max() / 2;

  std::vector<int64_t> allowed(tasks.size());
  Liveness planned(nodes);
  for (const int task : order) {
    planned.run(task);
    allowed[task] = std::max<int64_t>(planned.vectors() + room.ahead, room.held / 2);
  }

  std::vector<int> filled;
  std::vector<int64_t> ends(tasks.size(), kNotStarted);
  std::list<int> waiting;
  ByUnit<int64_t> free{};
  Liveness live(nodes);
  for (size_t next = 0; filled.size() < order.size();) {
    while (next < order.size() && waiting.size() < kTasksSearched) waiting.push_back(order[next++]);
    auto best = waiting.end();
    int64_t best_start = kNotStarted / 2;
    for (auto task = waiting.begin(); task != waiting.end(); ++task) {
      int64_t start = free[tasks[*task].unit];
      if (start + kLeastGain > best_start) continue;
      if (task != waiting.begin() && live.vectors() + nodes[*task].vectors > allowed[waiting.front()]) continue;
      for (const auto& [source, delay] : nodes[*task].sources) start = std::max(start, ends[source] - delay);
      if (start + kLeastGain > best_start) continue;
      best = task;
      best_start = start;
    }
    tasks[*best].start = best_start;
    free[tasks[*best].unit] = best_start + nodes[*best].cycles;
    ends[*best] = best_start + nodes[*best].cycles + kResultCycles;
    live.run(*best);
    filled.push_back(*best);
    waiting.erase(best);
  }
  return filled;
}

/// What the array and the drain hold.
class HeldConstants {
 public:
  /// Drops the task's loads of what is held.
  void reuse(Task& task) {
    for (Operation& operation : task.operations) {
      if (operation.instruction.opcode != Opcode::MatMul || !operation.instruction.loads_constants) continue;
      const std::pair tile(operation.constants(), operation.instruction.lanes);
      if (std::exchange(tile_, tile) != tile) continue;
      operation.bind(kConstants, {});
      operation.instruction.loads_constants = false;
      operation.instruction.lanes = 1;
    }
    std::erase_if(task.table_loads, [&](const Operation& load) {
      PieceId& held = halves_[load.instruction.number / (kTableEntries / 2)];
      return std::exchange(held, load.pieces[kSource]) == load.pieces[kSource];
    });
  }

 private:
  std::pair<PieceAddress, uint8_t> tile_;
  std::array<PieceId, size_t{2} * kTables> halves_{kNoPiece, kNoPiece, kNoPiece, kNoPiece};
};

}  // namespace

std::vector<Task> order_tasks(std::vector<Task> tasks, const std::vector<Chain>& chains,
                              const std::vector<Piece>& pieces, const Target& target) {
  // The further legs of a sweep must not count as loading its tile again.
  for (Task& task : tasks) HeldConstants().reuse(task);
  const std::vector<Node> nodes = link_tasks(tasks, pieces, target);
  std::vector<Task> ordered;
  ordered.reserve(tasks.size());
  HeldConstants held;
  for (const int task : fill_idle_time(tasks, nodes, stripe_order(tasks, nodes, chains), Room(target))) {
    held.reuse(ordered.emplace_back(std::move(tasks[task])));
  }
  return ordered;
}

}  // namespace systola::int8
