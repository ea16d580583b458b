#include "graph/inference/inference.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "graph/functions.h"
#include "graph/run_time_sizes.h"
#include "graph/shapes.h"
#include "support/error.h"

namespace systola {
namespace {

/// Gives the result's type for each kind of operation.
class Inference : public RunTimeInference {
 public:
  using RunTimeInference::RunTimeInference;
  using RunTimeInference::operator();

  TensorType operator()(const op::Conv& conv) const {
    expect_inputs(2, 3);
    expect_floating();
    check_conv_geometry(conv);
    const Shape& weights = shape(1);
    const int64_t reads = conv.transposed ? weights[0] : weights[1] * conv.groups;
    if (shape(0)[1] != reads || weights[0] % conv.groups != 0) {
      refuse("weights {} in {} group(s) do not suit the {} channels of the input {}", to_string(weights), conv.groups,
             shape(0)[1], to_string(shape(0)));
    }
    Shape result = stated_.shape;
    result[0] = shape(0)[0];
    result[1] = conv.transposed ? weights[1] * conv.groups : weights[0];
    if (inputs_.size() == 3 && shape(2) != Shape{result[1]}) {
      refuse("the bias has shape {}, but there are {} output channels", to_string(shape(2)), result[1]);
    }
    return like_first(result);
  }

  TensorType operator()(const op::MatMul& /*matmul*/) const {
    expect_inputs(2, 2);
    expect_floating();
    const Shape& a = shape(0);
    const Shape& b = shape(1);
    if (a.size() < 2 || b.size() < 2 || !may_match(a.back(), b[b.size() - 2])) {
      refuse("matrices {} and {} cannot be multiplied: the inner sizes must be equal", to_string(a), to_string(b));
    }
    Shape result = broadcast_shapes({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
    result.insert(result.end(), {a[a.size() - 2], b.back()});
    return like_first(result);
  }

  TensorType operator()(const op::Window& window) const {
    expect_inputs(1, 1);
    Shape result = shape(0);
    for (const op::AxisWindows& along : window.axes) {
      expect_axis(along.axis);
      if (std::ranges::count(window.axes, along.axis, &op::AxisWindows::axis) > 1) {
        refuse("axis {} is reduced twice", along.axis);
      }
      for (const auto& taps : along.windows) {
        if (taps.empty() && window.reduction != op::Reduction::Sum) refuse("a window holds no element of the input");
        for (const op::WindowTap& tap : taps) expect_index(tap.index, along.axis);
      }
      result[along.axis] = std::ssize(along.windows);
    }
    return like_first(result);
  }

  TensorType operator()(const op::Take& take) const {
    expect_inputs(1, 1);
    expect_axis(take.axis);
    for (const int64_t index : take.indices) {
      if (index != -1) expect_index(index, take.axis);
    }
    Shape result = shape(0);
    result[take.axis] = std::ssize(take.indices);
    return like_first(result);
  }

  TensorType operator()(const op::Reshape& /*reshape*/) const {
    expect_inputs(1, 1);
    check_shape(stated_.shape);
    if (element_count(stated_.shape) != element_count(shape(0))) {
      refuse("the {} elements of {} cannot take the shape {}", element_count(shape(0)), to_string(shape(0)),
             to_string(stated_.shape));
    }
    return like_first(stated_.shape);
  }

  TensorType operator()(const op::Transpose& transpose) const {
    expect_inputs(1, 1);
    const std::vector<int>& order = transpose.permutation;
    std::vector<int> axes(shape(0).size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes)) {
      refuse("{} is no permutation of the axes of {}", to_string({order.begin(), order.end()}), to_string(shape(0)));
    }
    Shape result;
    for (const int axis : order) result.push_back(shape(0)[axis]);
    return like_first(result);
  }

  TensorType operator()(const op::Concat& concat) const {
    expect_inputs(1, SIZE_MAX);
    expect_axis(concat.axis);
    Shape result = shape(0);
    for (size_t i = 1; i < inputs_.size(); ++i) {
      expect_same_element(0, i);
      Shape part = shape(i);
      if (part.size() == result.size()) part[concat.axis] = result[concat.axis];
      if (!std::ranges::equal(part, result, may_match)) {
        refuse("shapes {} and {} may differ only on axis {}", to_string(shape(0)), to_string(shape(i)), concat.axis);
      }
      std::ranges::transform(part, result, result.begin(), [](int64_t a, int64_t b) { return std::max(a, b); });
      int64_t& total = result[concat.axis];
      total = std::min(total, shape(i)[concat.axis]) == kRunTimeSize ? kRunTimeSize : total + shape(i)[concat.axis];
    }
    return like_first(result);
  }

  TensorType operator()(const op::Unary& unary) const {
    using enum op::UnaryFunction;
    expect_inputs(1, 1);
    if (unary.function != Abs && unary.function != Sign) expect_floating();
    return like_first(shape(0));
  }

  TensorType operator()(const op::Binary& binary) const {
    using enum op::BinaryFunction;
    expect_inputs(2, 2);
    expect_same_element(0, 1);
    if (binary.function == Pow) expect_floating();
    const BinaryKind kind = kind_of(binary.function);
    if (kind == BinaryKind::Bits && is_floating(element(0))) {
      refuse("its inputs must be integers, not {}", to_string(element(0)));
    }
    return {"", kind == BinaryKind::Comparison ? ElementType::Bool : element(0), broadcast_all()};
  }

  TensorType operator()(const op::Softmax& softmax) const {
    expect_inputs(1, 1);
    expect_floating();
    expect_axis(softmax.axis);
    return like_first(shape(0));
  }

  TensorType operator()(const op::Cast& /*cast*/) const {
    expect_inputs(1, 1);
    return {"", stated_.element, shape(0)};
  }

  TensorType operator()(const op::TopIndices& top) const {
    expect_inputs(1, 2);
    expect_axis(top.axis);
    Shape result = shape(0);
    const std::optional<int64_t> count = inputs_.size() == 2                     ? known_integer(1)
                                         : stated_.shape.size() == result.size() ? stated_.shape[top.axis]
                                                                                 : 1;
    const int64_t size = std::exchange(result[top.axis], 1);
    if (count && (*count < 0 || (*count > size && size != kRunTimeSize && element_count(result) != 0))) {
      refuse("axis {} of {} does not hold {} values", top.axis, to_string(shape(0)), *count);
    }
    result[top.axis] = count.value_or(kRunTimeSize);
    return {"", ElementType::Int64, result};
  }

  TensorType operator()(const op::Lookup& lookup) const {
    expect_inputs(2, 2);
    expect_indices(lookup.axis);
    Shape data = shape(0);
    data[lookup.axis] = 1;
    return like_first(broadcast_shapes(data, shape(1)));
  }

  TensorType operator()(const op::Select& /*select*/) const {
    expect_inputs(3, 3);
    expect_same_element(1, 2);
    if (element(0) != ElementType::Bool) refuse("the condition must be bool, not {}", to_string(element(0)));
    return {"", element(1), broadcast_all()};
  }

  TensorType operator()(const op::Quantize& /*quantize*/) const {
    expect_quantization();
    return {"", element(2), broadcast_all()};
  }

  TensorType operator()(const op::Dequantize& /*dequantize*/) const {
    expect_quantization();
    expect_same_element(0, 2);
    return {"", element(1), broadcast_all()};
  }

  TensorType operator()(const op::Scatter& scatter) const {
    expect_inputs(3, 3);
    expect_indices(scatter.axis);
    expect_same_element(0, 2);
    Shape updates = shape(2);
    if (updates.size() == shape(0).size()) updates[scatter.axis] = shape(0)[scatter.axis];
    if (!std::ranges::equal(updates, shape(0), may_match) ||
        !std::ranges::equal(broadcast_shapes(shape(1), shape(2)), shape(2), may_match)) {
      refuse("updates {} at indices {} do not suit axis {} of {}", to_string(shape(2)), to_string(shape(1)),
             scatter.axis, to_string(shape(0)));
    }
    return like_first(shape(0));
  }

  TensorType operator()(const op::GridSample& /*sample*/) const {
    expect_inputs(2, 2);
    expect_floating();
    const Shape& x = shape(0);
    const Shape& grid = shape(1);
    if (x.size() < 3 || element_count(x) == 0 || grid.size() != x.size() || grid[0] != x[0] ||
        grid.back() != std::ssize(x) - 2) {
      refuse(
          "the grid {} must have the batch and the rank of the input {}, and end in a coordinate for each spatial axis",
          to_string(grid), to_string(x));
    }
    Shape result = {x[0], x[1]};
    result.insert(result.end(), grid.begin() + 1, grid.end() - 1);
    return like_first(result);
  }

  TensorType operator()(const op::RoiAlign& /*align*/) const {
    expect_inputs(3, 3);
    const int64_t boxes = element_count(shape(2));
    if (shape(0).size() != 4 || element_count(shape(0)) == 0 || stated_.shape.size() != 4 ||
        shape(1) != Shape{boxes, 4} || !is_floating(element(0)) || !is_floating(element(1)) ||
        is_floating(element(2))) {
      refuse("it needs real pictures of 4 axes, and 4 real numbers and an integer for each box, not {}, {} and {}",
             to_string(shape(0)), to_string(shape(1)), to_string(shape(2)));
    }
    return like_first({boxes, shape(0)[1], stated_.shape[2], stated_.shape[3]});
  }

 private:
  Shape broadcast_all() const {
    Shape result;
    for (const ValueId input : inputs_) result = broadcast_shapes(result, graph_.shape(input));
    return result;
  }

  void expect_floating() const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!is_floating(element(i))) refuse("its inputs must be floating-point, not {}", to_string(element(i)));
    }
  }

  void expect_indices(int axis) const {
    expect_axis(axis);
    if (is_floating(element(1)) || shape(1).size() != shape(0).size()) {
      refuse("the indices must be integers of rank {}, not {} {}", shape(0).size(), to_string(element(1)),
             to_string(shape(1)));
    }
  }

  void expect_index(int64_t index, int axis) const {
    if (index < 0 || index >= shape(0)[axis]) {
      refuse("index {} lies outside axis {} of {}", index, axis, to_string(shape(0)));
    }
  }

  void expect_quantization() const {
    expect_inputs(3, 3);
    if (!is_floating(element(1)) || is_floating(element(2))) {
      refuse("the scale must be floating-point and the zero point an integer, not {} and {}", to_string(element(1)),
             to_string(element(2)));
    }
  }

  void check_conv_geometry(const op::Conv& conv) const {
    const size_t rank = shape(0).size();
    if (rank < 3 || shape(1).size() != rank || stated_.shape.size() != rank) {
      refuse("the input {} and the weights {} must have one rank, 3 or more", to_string(shape(0)), to_string(shape(1)));
    }
    const auto within = [&](const Shape& values, int64_t least) {
      return values.size() == rank - 2 &&
             std::ranges::all_of(values, [&](int64_t v) { return v >= least && v < kMaxTensorElements; });
    };
    if (!within(conv.strides, 1) || !within(conv.dilations, 1) || !within(conv.pads_before, -kMaxTensorElements)) {
      refuse("strides {}, dilations {} and pads {} do not suit {} spatial axes", to_string(conv.strides),
             to_string(conv.dilations), to_string(conv.pads_before), rank - 2);
    }
    if (conv.groups < 1 || conv.groups > kMaxTensorElements) refuse("there cannot be {} groups", conv.groups);
  }
};

}  // namespace

TensorType infer_result(const Graph& graph, const Operation& operation, const std::vector<ValueId>& inputs,
                        const TensorType& stated) {
  TensorType result = std::visit(Inference(graph, inputs, stated), operation);
  check_shape(assume_size(result.shape, 1));
  return result;
}

}  // namespace systola
