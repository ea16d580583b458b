#include "compiler/partition/pixels/choices.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace systola {
namespace {

constexpr size_t kMostWays = 64;

struct Way {
  double cost = 0;
  int previous = 0;  ///< among the ways of the choice before
  int option = 0;
};

/// The options of the choices that later ones depend on.
using Setting = std::vector<int>;

/// The way of first options stays, so that some way always leads on.
std::vector<std::pair<Setting, Way>> cheapest_ways(const std::map<Setting, Way>& found) {
  std::vector<std::pair<Setting, Way>> ways(found.begin(), found.end());
  std::stable_sort(ways.begin() + 1, ways.end(),
                   [](const auto& a, const auto& b) { return a.second.cost < b.second.cost; });
  ways.resize(std::min(ways.size(), kMostWays));
  return ways;
}

}  // namespace

int Choices::add_choice(std::vector<double> costs) {
  choices_.push_back({std::move(costs)});
  return static_cast<int>(choices_.size()) - 1;
}

void Choices::add_pair(int first, int second, std::vector<double> costs) {
  const int later = std::max(first, second);
  int& last_partner = choices_[std::min(first, second)].last_partner;
  last_partner = std::max(last_partner, later);
  choices_[later].pairs.push_back({first, second, std::move(costs)});
}

double Choices::cost_of(int choice, const std::vector<int>& options) const {
  double cost = choices_[choice].costs[options[choice]];
  for (const Pair& pair : choices_[choice].pairs) {
    cost += pair.costs[options[pair.first] * choices_[pair.second].costs.size() + options[pair.second]];
  }
  return cost;
}

Choices::Solution Choices::solve() const {
  const auto count = static_cast<int>(choices_.size());
  std::vector<int> options(count);
  double plain_cost = 0;
  for (int choice = 0; choice < count; ++choice) plain_cost += cost_of(choice, options);

  std::vector<int> open;
  std::vector<std::pair<Setting, Way>> ways(1);
  std::vector<std::vector<Way>> history(count);
  for (int choice = 0; choice < count; ++choice) {
    const auto option_count = static_cast<int>(choices_[choice].costs.size());
    std::vector<int> still_open = open;
    if (option_count > 1) still_open.push_back(choice);
    std::erase_if(still_open, [&](int other) { return choices_[other].last_partner <= choice; });

    std::map<Setting, Way> found;
    for (int previous = 0; previous < std::ssize(ways); ++previous) {
      for (size_t i = 0; i < open.size(); ++i) options[open[i]] = ways[previous].first[i];
      for (int option = 0; option < option_count; ++option) {
        options[choice] = option;
        const Way way{ways[previous].second.cost + cost_of(choice, options), previous, option};
        if (std::isinf(way.cost)) continue;
        Setting setting(still_open.size());
        std::ranges::transform(still_open, setting.begin(), [&](int other) { return options[other]; });
        Way& best = found.try_emplace(std::move(setting), way).first->second;
        if (way.cost < best.cost) best = way;
      }
    }
    ways = cheapest_ways(found);
    for (const auto& [setting, way] : ways) history[choice].push_back(way);
    open = std::move(still_open);
  }

  for (int choice = count - 1, index = 0; choice >= 0; --choice) {
    options[choice] = history[choice][index].option;
    index = history[choice][index].previous;
  }
  return {std::move(options), plain_cost - ways.front().second.cost};
}

}  // namespace systola
