// Conv and MatMul. Both copy a few columns of their right operand into a dense panel, which one loop then multiplies.

#include <algorithm>
#include <array>

#include "graph/kernels/kernels.h"
#include "support/widest_vectors.h"

namespace systola::kernel {
namespace {

/// A width that is fixed, and fits in registers, lets the compiler vectorise the loop.
constexpr int64_t kPanelWidth = 32;
using PanelRow = std::array<float, kPanelWidth>;
using Panel = std::vector<PanelRow>;

/// `start` plus the product of one row of the left operand and the panel.
SYSTOLA_WIDEST_VECTORS PanelRow multiply(const float* row, const Panel& panel, float start) {
  PanelRow sums;
  sums.fill(start);
  for (const PanelRow& values : panel) {
    const float factor = *row++;
#pragma GCC unroll 32
    for (int64_t i = 0; i < kPanelWidth; ++i) sums[i] += factor * values[i];
  }
  return sums;
}

Shape spatial_part(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// The input position that an output position reads through one position of the kernel, or -1.
int64_t source_position(const op::Conv& conv, size_t axis, int64_t output, int64_t tap, int64_t size) {
  const int64_t offset = tap * conv.dilations[axis] - conv.pads_before[axis];
  const int64_t stride = conv.strides[axis];
  if (conv.transposed && (output - offset) % stride != 0) return -1;
  const int64_t position = conv.transposed ? (output - offset) / stride : output * stride + offset;
  return position >= 0 && position < size ? position : -1;
}

class Convolution {
 public:
  Convolution(const op::Conv& conv, const Inputs& inputs, Tensor& result)
      : conv_(conv),
        x_(*inputs[0]),
        bias_(inputs.size() > 2 ? inputs[2] : nullptr),
        result_(result),
        kernel_(spatial_part(inputs[1]->shape)),
        taps_(element_count(kernel_)),
        in_pixels_(element_count(spatial_part(x_.shape))),
        out_pixels_(element_count(spatial_part(result.shape))),
        reads_(x_.shape[1] / conv.groups),
        writes_(result.shape[1] / conv.groups),
        sources_(taps_),
        panel_(reads_ * taps_) {}

  void run(const Tensor& weights) {
    const Tensor reordered = conv_.transposed ? by_output_channel(weights) : Tensor{};
    const float* rows = (conv_.transposed ? reordered : weights).floats.data();
    for (int64_t first = 0; first < out_pixels_; first += kPanelWidth) {
      const int64_t width = std::min(kPanelWidth, out_pixels_ - first);
      find_sources(first, width);
      for (int64_t group = 0; group < x_.shape[0] * conv_.groups; ++group) {
        fill_panel(x_.floats.data() + group * reads_ * in_pixels_, width);
        for (int64_t plane = group * writes_; plane < (group + 1) * writes_; ++plane) {
          const int64_t channel = plane % result_.shape[1];
          const float bias = bias_ != nullptr ? bias_->floats[channel] : 0;
          const PanelRow sums = multiply(rows + channel * reads_ * taps_, panel_, bias);
          std::copy_n(sums.begin(), width, &result_.floats[plane * out_pixels_ + first]);
        }
      }
    }
  }

 private:
  Tensor by_output_channel(const Tensor& weights) const {
    Tensor grouped = weights;
    grouped.shape = {conv_.groups, reads_, writes_, taps_};
    Tensor reordered = weights;
    reordered.shape = {conv_.groups, writes_, reads_, taps_};
    kernel::run(op::Transpose{{0, 2, 1, 3}}, {&grouped}, reordered);
    return reordered;
  }

  int64_t source_pixel(int64_t pixel, int64_t tap) const {
    int64_t source = 0;
    int64_t stride = 1;
    for (size_t axis = kernel_.size(); axis-- > 0;) {
      const int64_t size = x_.shape[axis + 2];
      const int64_t position = source_position(conv_, axis, pixel % result_.shape[axis + 2], tap % kernel_[axis], size);
      if (position < 0) return -1;
      source += position * stride;
      stride *= size;
      pixel /= result_.shape[axis + 2];
      tap /= kernel_[axis];
    }
    return source;
  }

  void find_sources(int64_t first, int64_t width) {
    for (int64_t tap = 0; tap < taps_; ++tap) {
      for (int64_t i = 0; i < width; ++i) sources_[tap][i] = source_pixel(first + i, tap);
    }
  }

  void fill_panel(const float* planes, int64_t width) {
    auto row = panel_.begin();
    for (int64_t channel = 0; channel < reads_; ++channel, planes += in_pixels_) {
      for (const auto& sources : sources_) {
        for (int64_t i = 0; i < width; ++i) (*row)[i] = sources[i] < 0 ? 0 : planes[sources[i]];
        ++row;
      }
    }
  }

  const op::Conv& conv_;
  const Tensor& x_;
  const Tensor* bias_;
  Tensor& result_;
  Shape kernel_;
  int64_t taps_;
  int64_t in_pixels_;
  int64_t out_pixels_;
  int64_t reads_;  ///< channels of one group
  int64_t writes_;
  std::vector<std::array<int64_t, kPanelWidth>> sources_;  ///< by tap and column of the panel
  Panel panel_;
};

Shape leading_part(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

}  // namespace

void run(const op::Conv& conv, const Inputs& inputs, Tensor& result) {
  Convolution(conv, inputs, result).run(*inputs[1]);
}

void run(const op::MatMul& /*matmul*/, const Inputs& inputs, Tensor& result) {
  const Shape batch = leading_part(result.shape);
  const int64_t rows = result.shape[batch.size()];
  const int64_t columns = result.shape.back();
  const int64_t depth = inputs[0]->shape.back();
  Cursor left = Cursor::broadcasting(leading_part(inputs[0]->shape), batch);
  Cursor right = Cursor::broadcasting(leading_part(inputs[1]->shape), batch);
  Panel panel(depth);
  for (int64_t matrix = 0; matrix < element_count(batch); ++matrix) {
    const float* a = inputs[0]->floats.data() + left.next() * rows * depth;
    const float* b = inputs[1]->floats.data() + right.next() * depth * columns;
    for (int64_t first = 0; first < columns; first += kPanelWidth) {
      const int64_t width = std::min(kPanelWidth, columns - first);
      for (int64_t k = 0; k < depth; ++k) std::copy_n(b + k * columns + first, width, panel[k].begin());
      for (int64_t row = 0; row < rows; ++row) {
        const PanelRow sums = multiply(a + row * depth, panel, 0);
        std::copy_n(sums.begin(), width, &result.floats[(matrix * rows + row) * columns + first]);
      }
    }
  }
}

}  // namespace systola::kernel
