#pragma once

#include <cstddef>
#include <vector>

namespace systola {

/// Choices among a few options each, whose costs depend on one choice or on two. It knows nothing of tensors.
class Choices {
 public:
  /// Returns the choice's number. Each option has a cost of its own.
  int add_choice(std::vector<double> costs);

  /// Adds costs[a * options of second + b] where the two take options a and b. A cost may be infinite, but not that of
  /// the first options. The two may be the same choice.
  void add_pair(int first, int second, std::vector<double> costs);

  struct Solution {
    std::vector<int> options;  ///< for each choice
    double saving = 0;         ///< over taking every first option; never negative
  };

  /// Makes the choices in order, and keeps the cheapest way to each setting of those that later pairs depend on. That
  /// is exact while such settings are few, as in chains and residual blocks. Beyond that, it keeps the cheapest of
  /// them.
  Solution solve() const;

 private:
  struct Pair {
    int first = 0;
    int second = 0;
    std::vector<double> costs;
  };
  struct Choice {
    std::vector<double> costs;
    std::vector<Pair> pairs;  ///< with itself and with earlier choices
    int last_partner = 0;
  };

  /// Of one choice and its pairs, given the options that it and its partners take.
  double cost_of(int choice, const std::vector<int>& options) const;

  std::vector<Choice> choices_;
};

}  // namespace systola
