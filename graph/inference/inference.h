#pragma once

// The parts of infer_result.

#include <algorithm>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "support/error.h"

namespace systola {

/// A node's inputs, and the checks on them that the rules of many operations share.
class InferenceInputs {
 public:
  InferenceInputs(const Graph& graph, const std::vector<ValueId>& inputs, const TensorType& stated)
      : graph_(graph), inputs_(inputs), stated_(stated) {}

 protected:
  const Shape& shape(size_t input) const { return graph_.shape(inputs_[input]); }
  ElementType element(size_t input) const { return graph_.values[inputs_[input]].type.element; }
  TensorType like_first(const Shape& result) const { return {"", element(0), result}; }

  void expect_inputs(size_t least, size_t most) const {
    if (inputs_.size() < least || inputs_.size() > most) refuse("the operation cannot have {} inputs", inputs_.size());
  }

  void expect_same_element(size_t a, size_t b) const {
    if (element(a) != element(b) && !(is_floating(element(a)) && is_floating(element(b)))) {
      refuse("its inputs must have one element type, not {} and {}", to_string(element(a)), to_string(element(b)));
    }
  }

  void expect_axis(int axis) const {
    if (axis < 0 || axis >= std::ssize(shape(0))) refuse("{} has no axis {}", to_string(shape(0)), axis);
  }

  void expect_scalar(size_t input, bool floating) const {
    if (is_floating(element(input)) != floating || std::ranges::count(shape(input), 1) != std::ssize(shape(input))) {
      refuse("it needs one {}, not {} {}", floating ? "real number" : "integer", to_string(element(input)),
             to_string(shape(input)));
    }
  }

  /// The one integer that an input must be, if it is a constant.
  std::optional<int64_t> known_integer(size_t input) const {
    expect_scalar(input, false);
    const Tensor* constant = graph_.constant(inputs_[input]);
    return constant != nullptr ? std::optional(constant->integers[0]) : std::nullopt;
  }

  const Graph& graph_;
  const std::vector<ValueId>& inputs_;
  const TensorType& stated_;
};

/// Gives the result's type for the operations that serve run-time sizes.
class RunTimeInference : public InferenceInputs {
 public:
  using InferenceInputs::InferenceInputs;

  TensorType operator()(const op::ShapeOf& shape_of) const;
  TensorType operator()(const op::Iota& iota) const;
  TensorType operator()(const op::ReshapeTo& reshape) const;
  TensorType operator()(const op::ReduceAxis& reduce) const;
  TensorType operator()(const op::NonZero& non_zero) const;
  TensorType operator()(const op::SelectBoxes& select) const;
  TensorType operator()(const op::Choose& choose) const;
  TensorType operator()(const op::Require& require) const;
};

}  // namespace systola
