#include "compiler/check/remedies.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>

#include <optional>
#include <utility>

#include "arch/boards.h"
#include "compiler/check/standardisation.h"
#include "compiler/partition/host_time.h"
#include "compiler/partition/pack_inputs.h"
#include "compiler/partition/stages.h"
#include "compiler/simplify/products.h"
#include "support/error.h"

namespace systola {
namespace {

/// The search ends here.
constexpr double kAmpleError = 0.01;
/// Only an error past this is worth a product on the host, or a change to an input's port.
constexpr double kGrossError = 0.04;
/// A remedy must leave at most this share of the error.
constexpr double kClearlyBetter = 0.7;
constexpr double kMuchTheSame = 1.25;
/// And may take this many times as long, plus these seconds.
constexpr double kMostSlowdown = 2;
constexpr double kSpareSeconds = 0.05;

/// The search takes as many trials as fit this many multiply-accumulates, within these bounds.
constexpr int64_t kSearchedMacs = 6'000'000'000;
/// Scheduling an instruction takes about as long as this many of them.
constexpr int64_t kMacsOfAnInstruction = 500;
constexpr int64_t kFewestTrials = 4;
constexpr int64_t kMostTrials = 24;

/// Nodes that move together, by the names of their results.
using Group = std::vector<std::string>;

int64_t affordable_trials(const Build& build, const Checker& checker) {
  int64_t macs = 1 + checker.macs();
  for (const RunStep& step : build.compilation.artifacts.metadata.value().steps) {
    if (const auto* program = std::get_if<ProgramStep>(&step)) macs += kMacsOfAnInstruction * program->instructions;
  }
  return std::clamp(kSearchedMacs / macs, kFewestTrials, kMostTrials);
}

double estimated_seconds(const Build& build) {
  const Metadata& metadata = build.compilation.artifacts.metadata.value();
  const Bus& bus = metadata.bus;
  const double clock_mhz = bus.board != nullptr ? bus.clock_mhz : default_clock_mhz(ZynqFamily::UltraScale);
  return static_cast<double>(metadata.estimated_cycles) / (1e6 * clock_mhz) +
         weigh_host_work(build.partition.parts, Target(build.compilation.artifacts.arch, bus));
}

/// The tensors that the host reads or computes.
llvm::StringSet<> host_tensors(const Partition& partition) {
  llvm::StringSet<> names;
  for (const Part& part : partition.parts) {
    if (part.is_on_array) continue;
    for (const ValueId id : llvm::concat<const ValueId>(part.graph.inputs, part.graph.outputs)) {
      names.insert(part.graph.name(id));
    }
  }
  return names;
}

/// The nodes other than the model's products. One that unpacks a product's result has its name, and so stands for it.
Marks mark_light(const Graph& graph) {
  const Marks products = mark_results(graph, is_product);
  return mark_results(graph, [&](const Node& node) {
    return !is_product(node) || (node.origin == kPackingOrigin && !reads_any(node, products));
  });
}

/// The connected runs of nodes other than products that touch a port; with `only_by_host`, a port of the host's.
std::vector<Group> light_groups(const Partition& partition, bool only_by_host) {
  const llvm::StringSet<> by_host = host_tensors(partition);
  std::vector<Group> groups;
  for (const Part& part : partition.parts) {
    if (!part.is_on_array) continue;
    const Graph& graph = part.graph;
    Marks is_port(graph.values.size());
    for (const ValueId id : llvm::concat<const ValueId>(graph.inputs, graph.outputs)) {
      is_port[id] = !only_by_host || by_host.contains(graph.name(id));
    }
    const Marks is_light = mark_light(graph);
    llvm::IntEqClasses runs(graph.values.size());
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (is_light[node.result] && is_light[id]) runs.join(id, node.result);
      }
    }
    llvm::MapVector<unsigned, std::pair<bool, Group>> found;
    for (const Node& node : graph.nodes) {
      if (!is_light[node.result]) continue;
      auto& [touches, group] = found[runs.findLeader(node.result)];
      touches |= is_port[node.result] || reads_any(node, is_port);
      group.push_back(graph.name(node.result));
    }
    for (auto& [leader, entry] : found) {
      if (entry.first) groups.push_back(std::move(entry.second));
    }
  }
  return groups;
}

/// For each port that the array begins by standardising, the nodes that do it.
std::vector<Group> standardising_groups(const Partition& partition) {
  std::vector<Group> groups;
  for (const Part& part : partition.parts) {
    if (!part.is_on_array) continue;
    for (const ValueId id : part.graph.inputs) groups.push_back(standardising_nodes(part.graph, id));
  }
  std::erase(groups, Group());
  return groups;
}

/// The products whose results leave the array.
std::vector<Group> last_products(const Partition& partition) {
  std::vector<Group> groups;
  for (const Part& part : partition.parts) {
    for (const Node& node : part.graph.nodes) {
      if (part.is_on_array && is_product(node) && llvm::is_contained(part.graph.outputs, node.result)) {
        groups.push_back({part.graph.name(node.result)});
      }
    }
  }
  return groups;
}

class Search {
 public:
  Search(Trial first, const Checker& checker, const std::function<Build(const Attempt&)>& build_with)
      : checker_(checker),
        build_with_(build_with),
        trials_left_(affordable_trials(first.build, checker)),
        most_seconds_(kMostSlowdown * estimated_seconds(first.build) + kSpareSeconds),
        best_(std::move(first)) {}

  Trial run(const RemedyLimits& limits) {
    const auto [max_error, host_ops, may_change_ports, may_change_scales] = limits;
    ample_error_ = may_change_scales ? std::min(kAmpleError, max_error) : max_error;
    if (may_change_scales && checker_.is_synthetic() && may_change_ports && best_.finding.error > kGrossError &&
        !standardising_groups(best_.build.partition).empty()) {
      std::optional<Trial> scaled = run_trial({.scales_inputs = true}, {});
      if (scaled && scaled->finding.error < kClearlyBetter * best_.finding.error) best_ = std::move(*scaled);
    }
    if (may_change_scales && !checker_.is_synthetic() && best_.finding.error > ample_error_) {
      std::optional<Trial> plain = run_trial({.uses_samples = false}, {});
      if (plain && plain->finding.error * kMuchTheSame < best_.finding.error) best_ = std::move(*plain);
    }
    if (host_ops != HostOps::Never && best_.attempt.scales_inputs && best_.finding.error > max_error) {
      standardise_on_host();
    }
    if (host_ops != HostOps::Never && may_change_ports && best_.finding.error > max_error) {
      const Attempt base = best_.attempt;
      take_back(base, move_rings(base, host_ops == HostOps::Anywhere && !checker_.is_synthetic()));
    }
    return std::move(best_);
  }

 private:
  /// Nothing if the model then cannot be built, or is too slow.
  std::optional<Trial> run_trial(Attempt attempt, llvm::ArrayRef<Group> groups) {
    if (trials_left_-- <= 0) return std::nullopt;
    Trial trial{std::move(attempt)};
    for (const Group& group : groups) trial.attempt.moved.insert(group.begin(), group.end());
    try {
      trial.build = build_with_(trial.attempt);
    } catch (const UserError&) {
      return std::nullopt;
    }
    if (estimated_seconds(trial.build) > most_seconds_) return std::nullopt;
    const bool is_unchanged = trial.build.compilation.artifacts == best_.build.compilation.artifacts;
    trial.finding = is_unchanged ? best_.finding : checker_.check(trial.build).value();
    return trial;
  }

  /// A port's scale cannot hold a small deviation from a large mean.
  void standardise_on_host() {
    std::optional<Trial> trial = run_trial({}, standardising_groups(best_.build.partition));
    if (trial && trial->finding.error < kClearlyBetter * best_.finding.error) best_ = std::move(*trial);
  }

  /// Gives the groups that the best trial moved.
  std::vector<Group> move_rings(const Attempt& base, bool may_move_products) {
    std::vector<Group> groups;
    size_t kept = 0;
    Partition latest = best_.build.partition;
    std::set<std::string> moved;
    while (best_.finding.error > ample_error_) {
      std::vector<Group> ring = light_groups(latest, checker_.is_synthetic());
      // Where the host may not run a node, moving it leaves it where it was.
      std::erase_if(ring, [&](const Group& group) { return moved.contains(group.front()); });
      if (ring.empty() && may_move_products && best_.finding.error > kGrossError) ring = last_products(latest);
      if (ring.empty()) break;
      llvm::append_range(groups, ring);
      std::optional<Trial> trial = run_trial(base, groups);
      if (!trial) break;
      latest = trial->build.partition;
      moved = trial->attempt.moved;
      if (trial->finding.error > kClearlyBetter * best_.finding.error) continue;
      best_ = std::move(*trial);
      kept = groups.size();
    }
    groups.resize(kept);
    return groups;
  }

  /// Returns to the array, by halves, the groups without which the error is much the same.
  void take_back(const Attempt& base, std::vector<Group> groups) {
    const double allowed = std::max(ample_error_, kMuchTheSame * best_.finding.error);
    for (size_t count = groups.size() / 2; count > 0; count /= 2) {
      for (size_t first = 0; first < groups.size() && count < groups.size() && trials_left_ > 0;) {
        std::vector<Group> fewer = groups;
        fewer.erase(fewer.begin() + static_cast<int64_t>(first),
                    fewer.begin() + static_cast<int64_t>(std::min(first + count, groups.size())));
        std::optional<Trial> trial = run_trial(base, fewer);
        if (trial && trial->finding.error <= allowed &&
            estimated_seconds(trial->build) <= estimated_seconds(best_.build)) {
          best_ = std::move(*trial);
          groups = std::move(fewer);
        } else {
          first += count;
        }
      }
    }
  }

  const Checker& checker_;
  const std::function<Build(const Attempt&)>& build_with_;
  int64_t trials_left_;
  double most_seconds_;
  double ample_error_ = kAmpleError;
  Trial best_;
};

}  // namespace

Trial find_remedy(Trial first, const Checker& checker, const RemedyLimits& limits,
                  const std::function<Build(const Attempt&)>& build_with) {
  return Search(std::move(first), checker, build_with).run(limits);
}

}  // namespace systola
