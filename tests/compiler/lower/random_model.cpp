#include "tests/compiler/lower/random_model.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace systola {
namespace {

class Grower {
 public:
  Grower(TestModel& model, const Picker& picker) : model_(model), picker_(picker), random_(pick(1, 1000)) {}

  void run() {
    Shape sizes(pick(2, 4));
    for (int64_t& size : sizes) size = pick(1, 9);
    sizes[0] = pick(1, 2);
    values_.push_back(model_.input("x", sizes));
    for (int count = pick(1, 10); count > 0; --count) {
      const ValueId result = grow(pick(0, 3) > 0 ? values_.back() : any_value());
      if (element_count(model_.shape(result)) < 3000) values_.push_back(result);
    }
    model_.output(values_.back());
    if (pick(0, 1) == 1) model_.output(any_value());
  }

 private:
  int pick(int64_t low, int64_t high) const { return picker_(low, high); }
  ValueId any_value() { return values_[pick(0, std::ssize(values_) - 1)]; }
  int any_axis(ValueId x) { return pick(0, std::ssize(model_.shape(x)) - 1); }

  ValueId grow(ValueId x) {
    switch (pick(0, 15)) {
      case 0:
      case 1: return model_.shape(x).size() > 2 ? random_conv(x) : random_matmul(x);
      case 2: return random_matmul(x);
      case 3: return random_window(x);
      case 4: return random_take(x);
      case 5: return random_transpose(x);
      case 6: return random_reshape(x);
      case 7: return random_concat(x);
      case 8:
      case 9: return model_.unary(static_cast<op::UnaryFunction>(pick(0, 1) * pick(0, 12)), x, 0.25, 0.75);
      case 10: return random_padding(x);
      case 11: return random_spelt_activation(x);
      case 12: return random_pool(x);
      default: return random_binary(x);
    }
  }

  ValueId random_conv(ValueId x) {
    const Shape in = model_.shape(x);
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
    return model_.conv(settings, {x, model_.weights(kernel, 0.4), model_.weights({outputs})}, pads_after);
  }

  /// A shape that broadcasts to `sizes`.
  Shape thinned(Shape sizes) {
    for (int64_t& size : sizes) size = pick(0, 1) == 0 ? 1 : size;
    return {sizes.begin() + pick(0, std::ssize(sizes)), sizes.end()};
  }

  ValueId random_matmul(ValueId x) {
    const Shape in = model_.shape(x);
    Shape sizes = thinned({in.begin(), in.end() - 2});
    const bool on_left = pick(0, 2) == 0;
    sizes.push_back(on_left ? pick(1, 9) : in.back());
    sizes.push_back(on_left ? in[in.size() - 2] : pick(1, 9));
    const ValueId matrix = model_.weights(sizes, 0.5);
    return model_.add(op::MatMul{}, {on_left ? matrix : x, on_left ? x : matrix});
  }

  ValueId random_window(ValueId x) {
    op::Window window{static_cast<op::Reduction>(pick(0, 2))};
    const int longest = pick(0, 3) == 0 ? 20 : 3;
    const bool uniform = pick(0, 1) == 0;
    for (int axis = pick(0, 2); axis < std::ssize(model_.shape(x)); axis += pick(1, 2)) {
      auto& windows = window.axes.emplace_back(op::AxisWindows{axis}).windows;
      windows.resize(pick(1, 6));
      for (auto& taps : windows) {
        taps.resize(pick(window.reduction == op::Reduction::Sum ? 0 : 1, longest));
        for (auto& tap : taps)
          tap = {pick(0, model_.shape(x)[axis] - 1), static_cast<float>(uniform ? 1 : pick(-2, 2)) / 4};
      }
    }
    return window.axes.empty() ? x : model_.add(window, {x});
  }

  ValueId random_pool(ValueId x) {
    const int size = pick(1, 3);
    const Shape in = model_.shape(x);
    if (in.size() < 3 || *std::min_element(in.begin() + 2, in.end()) < size) return x;
    return model_.pool(x, static_cast<op::Reduction>(pick(0, 2)), size, pick(1, 2), pick(0, size / 2));
  }

  ValueId random_padding(ValueId x) {
    op::Take take{any_axis(x), std::vector<int64_t>(pick(0, 2), -1)};
    for (int64_t index = 0; index < model_.shape(x)[take.axis]; ++index) take.indices.push_back(index);
    take.indices.resize(take.indices.size() + pick(0, 2), -1);
    return model_.add(take, {x});
  }

  /// The patterns that simplify looks for, and near misses of them.
  ValueId random_spelt_activation(ValueId x) {
    using enum op::BinaryFunction;
    const auto one_of = [&](float usual, float other) {
      return model_.constant({}, {pick(0, 1) == 0 ? usual : other});
    };
    switch (pick(0, 3)) {
      case 0: return model_.binary(Max, x, model_.binary(Mul, x, one_of(0.25, 1.5)));
      case 1:
        return model_.binary(Mul, x, model_.unary(op::UnaryFunction::Sigmoid, model_.binary(Mul, x, one_of(1, 2))));
      case 2: return model_.binary(Min, model_.binary(Max, x, one_of(0, 2)), one_of(6, 1));
      default: {
        const ValueId ramp = model_.unary(op::UnaryFunction::Clip, model_.binary(Add, x, one_of(3, 0)), 0, 6);
        return model_.binary(Mul, x, model_.binary(Div, ramp, one_of(6, 1)));
      }
    }
  }

  ValueId random_take(ValueId x) {
    const int axis = any_axis(x);
    const int64_t size = model_.shape(x)[axis];
    const int first = pick(0, size - 1);
    if (pick(0, 1) == 0) return model_.slice(x, axis, first, pick(1, size - first));
    op::Take take{axis, std::vector<int64_t>(pick(1, 10)), static_cast<float>(pick(0, 1))};
    for (int64_t& index : take.indices) index = pick(-1, size - 1);
    return model_.add(take, {x});
  }

  ValueId random_transpose(ValueId x) {
    std::vector<int> permutation(model_.shape(x).size());
    std::iota(permutation.begin(), permutation.end(), 0);
    std::ranges::shuffle(permutation, random_);
    return model_.transpose(x, permutation);
  }

  ValueId random_reshape(ValueId x) {
    int64_t rest = element_count(model_.shape(x));
    Shape sizes(pick(2, 5));
    for (int64_t& size : sizes) rest /= size = std::gcd(rest, pick(1, 12));
    sizes[pick(0, std::ssize(sizes) - 1)] *= rest;
    return model_.reshape(x, sizes);
  }

  /// An earlier value that `fits`, or else x.
  template <typename Fits>
  ValueId partner(ValueId x, Fits fits) {
    std::vector<ValueId> candidates = values_;
    std::ranges::shuffle(candidates, random_);
    const auto found = std::ranges::find_if(candidates, [&](ValueId id) { return id != x && fits(model_.shape(id)); });
    return found == candidates.end() ? x : *found;
  }

  ValueId random_concat(ValueId x) {
    const int axis = any_axis(x);
    const auto fits = [&](Shape other) {
      if (other.size() == model_.shape(x).size()) other[axis] = model_.shape(x)[axis];
      return other == model_.shape(x);
    };
    return model_.add(op::Concat{axis}, {pick(0, 4) == 0 ? model_.weights(model_.shape(x)) : partner(x, fits), x});
  }

  ValueId second_operand(ValueId x) {
    switch (pick(0, 4)) {
      case 0: return model_.slice(x, any_axis(x), 0, 1);
      case 1: return partner(x, [&](const Shape& other) { return other == model_.shape(x); });
      case 2: return model_.shape(x).size() > 2 ? model_.same_conv(x, model_.shape(x)[1], 1) : model_.relu(x);
      default: return model_.weights(thinned(model_.shape(x)));
    }
  }

  ValueId random_binary(ValueId x) {
    const auto function = static_cast<op::BinaryFunction>(pick(0, 2) == 0 ? 0 : pick(0, 6));
    if (function == op::BinaryFunction::Div) return model_.binary(function, x, model_.constant({}, {-3}));
    const ValueId other = second_operand(x);
    const bool swapped = function != op::BinaryFunction::PRelu && pick(0, 1) == 0;
    return model_.binary(function, swapped ? other : x, swapped ? x : other);
  }

  TestModel& model_;
  const Picker& picker_;
  std::mt19937 random_;
  std::vector<ValueId> values_;
};

}  // namespace

RandomModel::RandomModel(unsigned weights_seed, const Picker& pick) : TestModel(weights_seed) {
  Grower(*this, pick).run();
}

}  // namespace systola
