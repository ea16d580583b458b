#include "compiler/quantize/action_list.h"

#include <utility>

#include "compiler/ir/layer_taps.h"
#include "compiler/quantize/weights.h"
#include "support/error.h"

namespace systola {
namespace {

constexpr uint8_t kRead = 0;
constexpr uint8_t kRegister = 1;

/// The first of two numbers on the grid whose product is nearest to `factor`. It is at most 1, so that nothing
/// overflows on the way, and no smaller than it need be, since the second magnifies its rounding.
double first_factor(double factor, const Grid& grid) {
  constexpr int kCandidates = 256;
  const double top = std::min(1.0, 4 * std::sqrt(std::abs(factor)));
  const double stride = std::max(grid.step(), grid.below(top / kCandidates));
  double best = 1;
  double least_error = std::abs(factor - grid.nearest(factor));
  for (int k = kCandidates; k > 0 && k * stride >= std::min(0.5, std::abs(factor)); --k) {
    const double first = k * stride;
    const double error = std::abs(factor - first * grid.nearest(factor / first));
    if (first <= 1 && error < least_error) {
      best = first;
      least_error = error;
    }
  }
  return best;
}

/// Factors on the grid, for one pass each.
std::vector<LaneValues> factorize(LaneValues factors, const LaneValues& allowed_errors, const Grid& grid) {
  const size_t count = factors.size();
  const auto fits = [&](size_t j) { return std::abs(factors[j]) <= grid.largest(); };
  const auto is_close = [&](size_t j) { return std::abs(factors[j] - grid.nearest(factors[j])) <= allowed_errors[j]; };
  std::vector<LaneValues> passes;
  const auto take_out = [&](LaneValues pass) {
    factors = over(factors, pass);
    passes.push_back(std::move(pass));
  };
  if (!all_lanes(count, [&](size_t j) { return std::isfinite(factors[j]); })) {
    refuse("a layer scales its values by more than a float holds; check the model's weights");
  }
  while (!all_lanes(count, fits)) {
    take_out(per_lane(count, [&](size_t j) { return fits(j) ? 1 : std::ceil(std::sqrt(grid.largest())); }));
  }
  if (!all_lanes(count, is_close)) {
    take_out(per_lane(count, [&](size_t j) { return is_close(j) ? 1 : first_factor(factors[j], grid); }));
  }
  passes.push_back(std::move(factors));
  return passes;
}

}  // namespace

void ActionList::fetch(const std::vector<Source>& sources, int plane, bool adds, BlockRows multipliers) {
  layer_.planes = std::max(layer_.planes, plane + 1);
  layer_.actions.emplace_back(action::Fetch{sources, plane, adds, std::move(multipliers)});
}

void ActionList::store(BufferId buffer, int plane, std::optional<action::DrainSettings> drain) {
  layer_.actions.emplace_back(action::Store{buffer, plane, std::move(drain)});
}

void ActionList::clear(int plane) { add_loop({{.operation = {SimdOp::Zero}, .write_plane = plane}}); }

void ActionList::apply(SimdOp op, const LaneValues& constant, Route route) {
  BlockRows values = grid_.scalars(constant);
  if (values != held_) {
    held_ = values;
    layer_.actions.emplace_back(action::SetRegister{kRegister, std::move(values), {}});
  }
  add_loop({{{op, kRead, kRegister}, route.from, route.to, route.adds}});
}

void ActionList::combine(SimdOp op, const std::vector<Source>& sources, const LayerOutline& outline, int plane,
                         int scratch) {
  if (!is_broadcast(sources, outline)) {
    fetch(sources, scratch);
    reduce(op, plane, {scratch});
    return;
  }
  held_.clear();
  layer_.actions.emplace_back(action::SetRegister{kRegister, {}, sources});
  add_loop({{{op, kRead, kRegister}, plane, plane}});
}

void ActionList::reduce(SimdOp op, int plane, const std::vector<int>& others) {
  held_.clear();
  std::vector<action::PlaneOperation> body;
  for (const int other : others) {
    const SimdOperation first{SimdOp::Move, kRead, kRead, kRegister};
    body.push_back({body.empty() ? first : SimdOperation{op, kRead, kRegister, kRegister}, other});
  }
  body.push_back({{op, kRead, kRegister}, plane, plane});
  add_loop(std::move(body));
}

void ActionList::multiply(const LaneValues& factors, const LaneValues& allowed_errors, Route route) {
  const std::vector<LaneValues> passes = factorize(factors, allowed_errors, grid_);
  const int between = route.adds ? route.from : route.to;
  for (size_t pass = 0; pass + 1 < passes.size(); ++pass) {
    apply(SimdOp::Multiply, passes[pass], {route.from, between});
    route.from = between;
  }
  const LaneValues& last = passes.back();
  const bool is_identity = all_lanes(last.size(), [&](size_t j) { return grid_.nearest(last[j]) == 1; });
  if (!is_identity || route.from != route.to) apply(SimdOp::Multiply, last, route);
}

void ActionList::add_loop(std::vector<action::PlaneOperation> body) {
  for (const action::PlaneOperation& step : body) {
    layer_.planes = std::max({layer_.planes, step.read_plane + 1, step.write_plane + 1});
  }
  layer_.actions.emplace_back(action::SimdLoop{std::move(body)});
}

}  // namespace systola
