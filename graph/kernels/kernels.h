#pragma once

// The interpreter's arithmetic, one function for each operation. Each fills a result that already has its type and is
// all zeros, from inputs that infer_result accepts.

#include <vector>

#include "graph/operations.h"
#include "graph/shapes.h"

namespace systola::kernel {

using Inputs = std::vector<const Tensor*>;

// linear_kernels.cpp
void run(const op::Conv& conv, const Inputs& inputs, Tensor& result);
void run(const op::MatMul& matmul, const Inputs& inputs, Tensor& result);

// axis_kernels.cpp
void run(const op::Window& window, const Inputs& inputs, Tensor& result);
void run(const op::Softmax& softmax, const Inputs& inputs, Tensor& result);
void run(const op::TopIndices& top, const Inputs& inputs, Tensor& result);

// movement_kernels.cpp
void run(const op::Take& take, const Inputs& inputs, Tensor& result);
void run(const op::Reshape& reshape, const Inputs& inputs, Tensor& result);
void run(const op::Transpose& transpose, const Inputs& inputs, Tensor& result);
void run(const op::Concat& concat, const Inputs& inputs, Tensor& result);
void run(const op::Lookup& lookup, const Inputs& inputs, Tensor& result);

// sampling_kernels.cpp
void run(const op::GridSample& sample, const Inputs& inputs, Tensor& result);
void run(const op::RoiAlign& align, const Inputs& inputs, Tensor& result);

// elementwise_kernels.cpp
void run(const op::Unary& unary, const Inputs& inputs, Tensor& result);
void run(const op::Binary& binary, const Inputs& inputs, Tensor& result);
void run(const op::Cast& cast, const Inputs& inputs, Tensor& result);
void run(const op::Select& select, const Inputs& inputs, Tensor& result);
void run(const op::Quantize& quantize, const Inputs& inputs, Tensor& result);
void run(const op::Dequantize& dequantize, const Inputs& inputs, Tensor& result);
void run(const op::Scatter& scatter, const Inputs& inputs, Tensor& result);

/// Counts a negative index from the end. Refuses one that lies outside the axis.
int64_t position_of(int64_t index, int64_t size);

// run_time_kernels.cpp. NonZero and SelectBoxes get a result without elements, and set its run-time size.
void run(const op::ShapeOf& shape_of, const Inputs& inputs, Tensor& result);
void run(const op::Iota& iota, const Inputs& inputs, Tensor& result);
void run(const op::ReshapeTo& reshape, const Inputs& inputs, Tensor& result);
void run(const op::ReduceAxis& reduce, const Inputs& inputs, Tensor& result);
void run(const op::NonZero& non_zero, const Inputs& inputs, Tensor& result);
void run(const op::SelectBoxes& select, const Inputs& inputs, Tensor& result);
void run(const op::Choose& choose, const Inputs& inputs, Tensor& result);
void run(const op::Require& require, const Inputs& inputs, Tensor& result);

/// How far one step along each axis of `target` moves in a tensor of `shape` that broadcasts to it.
Shape broadcast_strides(const Shape& shape, const Shape& target);

/// Walks over a shape in row-major order, and follows the offset in a tensor with other strides.
class Cursor {
 public:
  Cursor(const Shape& shape, const Shape& strides);
  static Cursor broadcasting(const Shape& shape, const Shape& target) {
    return {target, broadcast_strides(shape, target)};
  }

  /// Gives the offset, and moves on.
  int64_t next() {
    const int64_t current = offset_;
    for (Axis& axis : axes_) {
      offset_ += axis.stride;
      if (++axis.position < axis.size) break;
      offset_ -= axis.stride * axis.size;
      axis.position = 0;
    }
    return current;
  }

 private:
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
    int64_t position = 0;
  };

  std::vector<Axis> axes_;  ///< the fastest first
  int64_t offset_ = 0;
};

/// The same walk a row at a time, through several tensors. A row is as many of the last axes as each of the tensors
/// passes in even steps.
struct Rows {
  Rows(Shape shape, const std::vector<Shape>& strides);

  int64_t length = 1;
  Shape steps;                 ///< along a row, in each tensor
  std::vector<Cursor> starts;  ///< of the rows, in each tensor
};

}  // namespace systola::kernel
