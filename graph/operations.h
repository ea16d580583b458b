#pragma once

// The operations of the graph IR. Many ONNX operators lower to each. Axes are never negative, and a node's result
// carries its own shape, so an operation holds only what that shape does not tell.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "graph/tensor_type.h"

namespace systola::op {

/// Inputs: x [batch, channels, spatial...], weights in ONNX's layout for Conv or ConvTranspose, and an optional bias.
struct Conv {
  bool transposed = false;
  int64_t groups = 1;
  Shape strides;
  Shape dilations;
  Shape pads_before;
  /// Where a folded Pad or a packed input has changed the geometry, the multiply-accumulates that the model has.
  int64_t original_macs = 0;

  bool operator==(const Conv&) const = default;
};

/// Inputs: a [..., M, K] and b [..., K, N], both of rank 2 or more; the leading axes broadcast.
struct MatMul {
  bool operator==(const MatMul&) const = default;
};

enum class Reduction : uint8_t { Sum, Max, Min };

struct WindowTap {
  int64_t index = 0;
  float weight = 1;  ///< only a Sum uses it

  bool operator==(const WindowTap&) const = default;
};

/// For each output position along `axis`, the input positions that it reduces. A Sum's list may be empty.
struct AxisWindows {
  int axis = 0;
  std::vector<std::vector<WindowTap>> windows;

  bool operator==(const AxisWindows&) const = default;
};

/// A separable reduction that keeps the rank: every kind of pooling, ReduceMean and its kin, linear and cubic Resize.
struct Window {
  Reduction reduction = Reduction::Sum;
  std::vector<AxisWindows> axes;

  bool operator==(const Window&) const = default;
};

/// Picks positions along one axis, with `fill` where the index is -1: Slice, Split, Pad, Gather, Tile, Expand and
/// nearest Resize.
struct Take {
  int axis = 0;
  std::vector<int64_t> indices;
  float fill = 0;

  bool operator==(const Take&) const = default;
};

struct Reshape {
  bool operator==(const Reshape&) const = default;
};

struct Transpose {
  std::vector<int> permutation;

  bool operator==(const Transpose&) const = default;
};

struct Concat {
  int axis = 0;

  bool operator==(const Concat&) const = default;
};

/// graph/functions.cpp names and classifies these, and the binary ones.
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
  Exp,
  Log,
  Sqrt,
  Erf,
  Reciprocal,
  Floor,
  Ceil,
  Round,
  Sign,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
  Expm1,
  Log1p,
  InverseSqrt,
};

struct Unary {
  UnaryFunction function = UnaryFunction::Clip;
  float alpha = 0;
  float beta = 0;

  bool operator==(const Unary&) const = default;
};

enum class BinaryFunction : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  PRelu,
  Pow,
  Mod,    ///< with the sign of the divisor
  Fmod,   ///< with the sign of the dividend
  Equal,  ///< comparisons give Bool
  Less,
  LessOrEqual,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,  ///< a negative shift moves every bit out
  ShiftRight,
};

/// Two inputs, which broadcast as in NumPy.
struct Binary {
  BinaryFunction function = BinaryFunction::Add;

  bool operator==(const Binary&) const = default;
};

struct Softmax {
  int axis = 0;
  bool logarithmic = false;

  bool operator==(const Softmax&) const = default;
};

/// To the result's element type.
struct Cast {
  bool operator==(const Cast&) const = default;
};

/// Where along an axis the largest (or smallest) values lie, best first, as many as the result has room for: ArgMax,
/// ArgMin and TopK. An optional second input gives their number.
struct TopIndices {
  int axis = 0;
  bool largest = true;
  bool last_first = false;  ///< which of equal values comes first

  bool operator==(const TopIndices&) const = default;
};

/// Inputs: data, and indices of the same rank that are known only at run time. Their other axes broadcast. A negative
/// index counts from the end.
struct Lookup {
  int axis = 0;

  bool operator==(const Lookup&) const = default;
};

/// Inputs: a condition, the value where it holds and the value elsewhere. All three broadcast.
struct Select {
  bool operator==(const Select&) const = default;
};

/// Inputs: x, scale and zero point, which broadcast. Gives round(x / scale) + zero point, saturated to the latter's
/// type.
struct Quantize {
  bool operator==(const Quantize&) const = default;
};

/// Inputs: integers x, scale and zero point, which broadcast. Gives (x - zero point) * scale.
struct Dequantize {
  bool operator==(const Dequantize&) const = default;
};

enum class Combination : uint8_t { Replace, Add, Mul, Min, Max };

/// The reverse of a Lookup. Inputs: data, indices, and updates, which differ from the data only in the length of
/// `axis`. The indices broadcast to the updates, and each names the position along `axis` that its update combines
/// with.
struct Scatter {
  int axis = 0;
  Combination combination = Combination::Replace;

  bool operator==(const Scatter&) const = default;
};

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// What lies beyond the edge of a picture.
enum class Outside : uint8_t { Zeros, Border, Reflection };

/// Inputs: x [batch, channels, spatial...], and a grid [batch, points..., coordinates] whose coordinates run from -1 to
/// 1 and name the last spatial axis first. Gives x at those points, as [batch, channels, points...].
struct GridSample {
  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  bool align_corners = false;  ///< whether -1 and 1 are the centres of the outer pixels, or their edges

  bool operator==(const GridSample&) const = default;
};

/// Inputs: x [batch, channels, height, width], boxes [count, 4] as x1, y1, x2, y2 in its pixels, and the picture of
/// each box. Divides each box into as many bins as the result has pixels, and reduces samples from each bin.
struct RoiAlign {
  bool averages = true;
  bool half_pixel = true;
  int64_t samples = 0;  ///< along each side of a bin; 0 takes about one for each pixel

  bool operator==(const RoiAlign&) const = default;
};

// The operations from here on serve sizes and branches that depend on the data. See graph/run_time_sizes.h.

/// The input's shape, as a list of Int64.
struct ShapeOf {
  bool operator==(const ShapeOf&) const = default;
};

/// The Int64 numbers from 0 up to, but without, the input's one integer.
struct Iota {
  bool operator==(const Iota&) const = default;
};

/// Inputs: x, and a list of sizes. One of them may be -1, which stands for whatever is left.
struct ReshapeTo {
  bool operator==(const ReshapeTo&) const = default;
};

/// Reduces a whole axis to size 1. The Max of nothing is the least value of the type, and the Min the greatest.
struct ReduceAxis {
  Reduction reduction = Reduction::Sum;
  int axis = 0;

  bool operator==(const ReduceAxis&) const = default;
};

/// The coordinates [rank, count] of the elements that are not zero, in row-major order.
struct NonZero {
  bool operator==(const NonZero&) const = default;
};

/// Non-maximum suppression. Inputs: boxes [batch, N, 4], scores [batch, classes, N], the most boxes to keep of a class,
/// the most that two may overlap, and the score that a box must pass. Gives a row of batch, class and box for each.
struct SelectBoxes {
  bool centred = false;  ///< a box is its centre and size, not two corners

  bool operator==(const SelectBoxes&) const = default;
};

/// Inputs: one Bool, the tensor to give if it holds, and the tensor of the same rank to give otherwise. It does not
/// matter whether the other one could be computed.
struct Choose {
  bool operator==(const Choose&) const = default;
};

/// Inputs: x, and one Bool. Gives x if that holds, and otherwise refuses the run.
struct Require {
  std::string message;

  bool operator==(const Require&) const = default;
};

}  // namespace systola::op

namespace systola {

using Operation =
    std::variant<op::Conv, op::MatMul, op::Window, op::Take, op::Reshape, op::Transpose, op::Concat, op::Unary,
                 op::Binary, op::Softmax, op::Cast, op::TopIndices, op::Lookup, op::Select, op::Quantize,
                 op::Dequantize, op::Scatter, op::GridSample, op::RoiAlign, op::ShapeOf, op::Iota, op::ReshapeTo,
                 op::ReduceAxis, op::NonZero, op::SelectBoxes, op::Choose, op::Require>;

float evaluate(const op::Unary& unary, float x);

}  // namespace systola
