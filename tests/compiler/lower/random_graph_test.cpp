// Lowers random graphs and compares them with the interpreter. SYSTOLA_SEED and SYSTOLA_COUNT choose the graphs.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "tests/compiler/lower/test_model.h"

namespace systola {
namespace {

class RandomModel : public TestModel {
 public:
  explicit RandomModel(unsigned seed) : TestModel(seed) {
    Shape sizes(pick(2, 4));
    for (int64_t& size : sizes) size = pick(1, 9);
    sizes[0] = pick(1, 2);
    values_.push_back(input("x", sizes));
    for (int count = pick(1, 10); count > 0; --count) {
      const ValueId result = grow(pick(0, 3) > 0 ? values_.back() : any_value());
      if (element_count(shape(result)) < 3000) values_.push_back(result);
    }
    output(values_.back());
    if (pick(0, 1) == 0) output(any_value());
  }

  int pick(int64_t low, int64_t high) {
    return static_cast<int>(low + static_cast<int64_t>(random()() % (high - low + 1)));
  }

 private:
  ValueId any_value() { return values_[pick(0, std::ssize(values_) - 1)]; }
  int any_axis(ValueId x) { return pick(0, std::ssize(shape(x)) - 1); }

  ValueId grow(ValueId x) {
    switch (pick(0, 12)) {
      case 0:
      case 1: return shape(x).size() > 2 ? random_conv(x) : random_matmul(x);
      case 2: return random_matmul(x);
      case 3: return random_window(x);
      case 4: return random_take(x);
      case 5: return random_transpose(x);
      case 6: return random_reshape(x);
      case 7: return random_concat(x);
      case 8:
      case 9: return unary(static_cast<op::UnaryFunction>(pick(0, 1) * pick(0, 12)), x, 0.25, 0.75);
      default: return random_binary(x);
    }
  }

  ValueId random_conv(ValueId x) {
    const Shape in = shape(x);
    op::Conv settings{.transposed = pick(0, 3) == 0, .groups = std::gcd(in[1], pick(1, 9))};
    const int64_t outputs = settings.groups * pick(1, 5);
    Shape kernel =
        settings.transposed ? Shape{in[1], outputs / settings.groups} : Shape{outputs, in[1] / settings.groups};
    Shape pads_after;
    for (size_t axis = 2; axis < in.size(); ++axis) {
      kernel.push_back(pick(1, 4));
      settings.strides.push_back(pick(1, 3));
      settings.dilations.push_back(pick(1, 2));
      const int64_t reach = (kernel.back() - 1) * settings.dilations.back();
      settings.pads_before.push_back(pick(0, reach));
      pads_after.push_back(settings.transposed ? -pick(0, 1) : reach - settings.pads_before.back());
    }
    return conv(settings, {x, weights(kernel, 0.4), weights({outputs})}, pads_after);
  }

  /// A shape that broadcasts to `sizes`.
  Shape thinned(Shape sizes) {
    for (int64_t& size : sizes) size = pick(0, 1) == 0 ? 1 : size;
    return {sizes.begin() + pick(0, std::ssize(sizes)), sizes.end()};
  }

  ValueId random_matmul(ValueId x) {
    const Shape in = shape(x);
    Shape sizes = thinned({in.begin(), in.end() - 2});
    const bool on_left = pick(0, 2) == 0;
    sizes.push_back(on_left ? pick(1, 9) : in.back());
    sizes.push_back(on_left ? in[in.size() - 2] : pick(1, 9));
    const ValueId matrix = weights(sizes, 0.5);
    return add(op::MatMul{}, {on_left ? matrix : x, on_left ? x : matrix});
  }

  ValueId random_window(ValueId x) {
    op::Window window{static_cast<op::Reduction>(pick(0, 2))};
    const int longest = pick(0, 3) == 0 ? 20 : 3;
    const bool uniform = pick(0, 1) == 0;
    for (int axis = pick(0, 2); axis < std::ssize(shape(x)); axis += pick(1, 2)) {
      auto& windows = window.axes.emplace_back(op::AxisWindows{axis}).windows;
      windows.resize(pick(1, 6));
      for (auto& taps : windows) {
        taps.resize(pick(window.reduction == op::Reduction::Sum ? 0 : 1, longest));
        for (auto& tap : taps) tap = {pick(0, shape(x)[axis] - 1), static_cast<float>(uniform ? 1 : pick(-2, 2)) / 4};
      }
    }
    return window.axes.empty() ? x : add(window, {x});
  }

  ValueId random_take(ValueId x) {
    const int axis = any_axis(x);
    const int64_t size = shape(x)[axis];
    const int first = pick(0, size - 1);
    if (pick(0, 1) == 0) return slice(x, axis, first, pick(1, size - first));
    op::Take take{axis, std::vector<int64_t>(pick(1, 10)), static_cast<float>(pick(0, 1))};
    for (int64_t& index : take.indices) index = pick(-1, size - 1);
    return add(take, {x});
  }

  ValueId random_transpose(ValueId x) {
    std::vector<int> permutation(shape(x).size());
    std::iota(permutation.begin(), permutation.end(), 0);
    std::ranges::shuffle(permutation, random());
    return transpose(x, permutation);
  }

  ValueId random_reshape(ValueId x) {
    int64_t rest = element_count(shape(x));
    Shape sizes(pick(2, 5));
    for (int64_t& size : sizes) rest /= size = std::gcd(rest, pick(1, 12));
    sizes[pick(0, std::ssize(sizes) - 1)] *= rest;
    return reshape(x, sizes);
  }

  /// An earlier value that `fits`, or else x.
  template <typename Fits>
  ValueId partner(ValueId x, Fits fits) {
    std::vector<ValueId> candidates = values_;
    std::ranges::shuffle(candidates, random());
    const auto found = std::ranges::find_if(candidates, [&](ValueId id) { return id != x && fits(shape(id)); });
    return found == candidates.end() ? x : *found;
  }

  ValueId random_concat(ValueId x) {
    const int axis = any_axis(x);
    const auto fits = [&](Shape other) {
      if (other.size() == shape(x).size()) other[axis] = shape(x)[axis];
      return other == shape(x);
    };
    return add(op::Concat{axis}, {pick(0, 4) == 0 ? weights(shape(x)) : partner(x, fits), x});
  }

  ValueId second_operand(ValueId x) {
    switch (pick(0, 4)) {
      case 0: return slice(x, any_axis(x), 0, 1);
      case 1: return partner(x, [&](const Shape& other) { return other == shape(x); });
      case 2: return shape(x).size() > 2 ? same_conv(x, shape(x)[1], 1) : relu(x);
      default: return weights(thinned(shape(x)));
    }
  }

  ValueId random_binary(ValueId x) {
    const auto function = static_cast<op::BinaryFunction>(pick(0, 2) == 0 ? 0 : pick(0, 6));
    if (function == op::BinaryFunction::Div) return binary(function, x, constant({}, {-3}));
    const ValueId other = second_operand(x);
    const bool swapped = function != op::BinaryFunction::PRelu && pick(0, 1) == 0;
    return binary(function, swapped ? other : x, swapped ? x : other);
  }

  std::vector<ValueId> values_;
};

unsigned setting(const char* name, unsigned usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : static_cast<unsigned>(std::stoul(text));
}

TEST(RandomGraphs, LoweringKeepsTheirMeaning) {
  const unsigned first = setting("SYSTOLA_SEED", 1);
  for (unsigned seed = first; seed < first + setting("SYSTOLA_COUNT", 1500) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomModel model(seed);
    const int lanes = model.pick(2, 9);
    const Tune tune = model.pick(0, 1) == 0 ? Tune::Systola : Tune::Tensil;
    const Architecture arch = model.pick(0, 1) == 0 ? stock_with(lanes) : extended_with(lanes);
    ASSERT_NO_THROW(model.check(arch, tune, seed % 2 == 0)) << print_graph(model.graph());
  }
}

}  // namespace
}  // namespace systola
