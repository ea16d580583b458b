#pragma once

// The operations of the graph IR. Many ONNX operators lower to each. Axes are never negative, and a node's result
// carries its own shape, so an operation holds only what that shape does not tell.

#include <cstdint>
#include <variant>
#include <vector>

#include "arch/tensor_type.h"

namespace systola::op {

/// Inputs: x [batch, channels, spatial...], weights in ONNX's layout for Conv or ConvTranspose, and an optional bias.
struct Conv {
  bool transposed = false;
  int64_t groups = 1;
  Shape strides;
  Shape dilations;
  Shape pads_before;
};

/// Inputs: a [..., M, K] and b [..., K, N], both of rank 2 or more; the leading axes broadcast.
struct MatMul {};

enum class Reduction : uint8_t { Sum, Max, Min };

struct WindowTap {
  int64_t index = 0;
  float weight = 1;  ///< only a Sum uses it
};

/// For each output position along `axis`, the input positions that it reduces. A Sum's list may be empty.
struct AxisWindows {
  int axis = 0;
  std::vector<std::vector<WindowTap>> windows;
};

/// A separable reduction that keeps the rank: every kind of pooling, ReduceMean and its kin, linear and cubic Resize.
struct Window {
  Reduction reduction = Reduction::Sum;
  std::vector<AxisWindows> axes;
};

/// Picks positions along one axis, with `fill` where the index is -1: Slice, Split, Pad, Gather, Tile, Expand and
/// nearest Resize.
struct Take {
  int axis = 0;
  std::vector<int64_t> indices;
  float fill = 0;
};

struct Reshape {};

struct Transpose {
  std::vector<int> permutation;
};

struct Concat {
  int axis = 0;
};

enum class UnaryFunction : uint8_t {
  Clip,         ///< to [alpha, beta], either of which may be infinite; Relu is one
  LeakyRelu,    ///< slope alpha
  HardSigmoid,  ///< clip(alpha * x + beta, 0, 1)
  HardSwish,
  Sigmoid,
  Tanh,
  Silu,
  Mish,
  Gelu,
  GeluTanh,
  Softplus,
  Elu,  ///< beta * (x > 0 ? x : alpha * (exp(x) - 1)); Selu is one
  Abs,
  // The rest run only on the host.
  Exp,
  Log,
  Sqrt,
  Erf,
  Reciprocal,
  Floor,
  Ceil,
  Round,
};

struct Unary {
  UnaryFunction function = UnaryFunction::Clip;
  float alpha = 0;
  float beta = 0;
};

enum class BinaryFunction : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  PRelu,
  // The rest run only on the host.
  Pow,
};

/// Two inputs, which broadcast as in NumPy.
struct Binary {
  BinaryFunction function = BinaryFunction::Add;
};

/// Runs only on the host.
struct Softmax {
  int axis = 0;
  bool logarithmic = false;
};

/// To the result's element type.
struct Cast {};

}  // namespace systola::op

namespace systola {

using Operation = std::variant<op::Conv, op::MatMul, op::Window, op::Take, op::Reshape, op::Transpose, op::Concat,
                               op::Unary, op::Binary, op::Softmax, op::Cast>;

float evaluate(const op::Unary& unary, float x);

}  // namespace systola
