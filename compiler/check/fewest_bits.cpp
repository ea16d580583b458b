#include "compiler/check/fewest_bits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "support/error.h"

namespace systola {
namespace {

/// The search takes as many trials as fit this many multiply-accumulates, within these bounds.
constexpr int64_t kSearchedMacs = 20'000'000'000;
constexpr int64_t kFewestTrials = 4;
constexpr int64_t kMostTrials = 8;
/// Each trial heads for this share of the aim, and one that comes within the second needs no successor.
constexpr double kHeading = 0.92;
constexpr double kCloseEnough = 0.8;
/// A measurement on samples that the model was fitted to may excuse no more than this many times the estimated error.
constexpr double kMostExcused = 1.5;
constexpr double kMuchTheSame = 1.1;

int64_t cycles_of(const Trial& trial) { return trial.build.compilation.artifacts.metadata.value().estimated_cycles; }

/// The allowance for the next trial, between the largest that passed and the least that failed. Nothing if there is no
/// point in one.
std::optional<double> next_allowance(const std::vector<Trial>& trials, double aim, bool is_last) {
  double passed = -1;
  double failed = std::numeric_limits<double>::infinity();
  for (const Trial& trial : trials) {
    const double estimate = std::sqrt(trial.build.widths.squared_error);
    if (trial.finding.error <= aim) passed = std::max({passed, estimate, trial.attempt.allowed_error});
    if (trial.finding.error > aim) failed = std::min(failed, estimate);
  }
  const Trial& last = trials.back();
  const WidthCounts& widths = last.build.widths;
  const double estimate = std::sqrt(widths.squared_error);
  const double scaled = estimate * kHeading * aim / std::max(last.finding.error, 1e-3 * aim);
  if (last.finding.error <= aim) {
    if (last.finding.error > kCloseEnough * aim || widths.wide_activations + widths.wide_weights == 0) return {};
  } else if (passed < 0) {
    if (last.attempt.allowed_error == 0) return {};
    // What the widths do not cause stays, so each further step down must be longer.
    return is_last ? 0 : scaled * std::pow(kCloseEnough, static_cast<double>(trials.size() - 1));
  }
  double next = std::min(scaled, kMostExcused * aim);
  if (next <= passed || next >= failed) next = std::min((passed + failed) / 2, kMostExcused * aim);
  return next > kMuchTheSame * passed && next < failed ? std::optional(next) : std::nullopt;
}

}  // namespace

double aimed_error(double max_error, size_t samples) {
  return max_error * std::max(0.75, 1 - 0.7 / std::sqrt(static_cast<double>(std::max<size_t>(samples, 1))));
}

Trial find_fewest_bits(Trial first, const Checker& checker, double aim,
                       const std::function<Build(const Attempt&)>& build_with) {
  const int64_t most = std::clamp(kSearchedMacs / (1 + checker.macs()), kFewestTrials, kMostTrials);
  std::vector<Trial> trials;
  trials.push_back(std::move(first));
  while (std::ssize(trials) < most) {
    const std::optional<double> allowance = next_allowance(trials, aim, std::ssize(trials) + 1 == most);
    if (!allowance) break;
    Trial trial{trials.back().attempt};
    trial.attempt.allowed_error = *allowance;
    try {
      trial.build = build_with(trial.attempt);
    } catch (const UserError&) {  // the wider tensors do not fit
      break;
    }
    const auto same = std::ranges::find_if(trials, [&](const Trial& earlier) {
      return earlier.build.compilation.artifacts == trial.build.compilation.artifacts;
    });
    trial.finding = same != trials.end() ? same->finding : checker.check(trial.build).value();
    trials.push_back(std::move(trial));
  }

  double least = trials.front().finding.error;
  for (const Trial& trial : trials) least = std::min(least, trial.finding.error);
  const double allowed = least <= aim ? aim : kMuchTheSame * least;
  return std::move(*std::ranges::min_element(
      trials, {}, [&](const Trial& trial) { return std::pair(trial.finding.error > allowed, cycles_of(trial)); }));
}

}  // namespace systola
