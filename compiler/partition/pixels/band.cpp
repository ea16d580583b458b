#include "compiler/partition/pixels/band.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/shapes.h"

namespace systola {
namespace {

int64_t floor_div(int64_t numerator, int64_t denominator) {
  return numerator / denominator - (numerator % denominator < 0 ? 1 : 0);
}

/// The links of one period. Their positions are still offsets from the stride, which may be negative.
///
/// A convolution strides over its fine side: the input of an ordinary one, and the output of a transposed one. A vector
/// there may span `turns` vectors of the coarse side, and then the two change roles.
std::vector<BandedConv::Link> find_links(const ConvAxis& axis, int64_t coarse, int64_t fine, int64_t turns) {
  std::vector<BandedConv::Link> links;
  for (int64_t pixel = 0; pixel < turns * coarse; ++pixel) {
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const int64_t reached = pixel * axis.stride - axis.pad + tap * axis.dilation;
      const int64_t vector = floor_div(reached, fine);
      BandedConv::Link link{tap, turns == 1 ? vector : pixel / coarse - vector * turns, reached - vector * fine,
                            pixel % coarse};
      if (axis.transposed) std::swap(link.in_phase, link.out_phase);
      links.push_back(link);
    }
  }
  return links;
}

/// Gives the axis the shortest kernel that has a position for each link.
void fit_kernel(ConvAxis& axis, std::vector<BandedConv::Link>& links) {
  const auto [lowest, highest] = std::ranges::minmax(links, {}, &BandedConv::Link::position);
  axis.pad = -lowest.position;
  int64_t spacing = 0;
  for (const BandedConv::Link& link : links) spacing = std::gcd(spacing, link.position + axis.pad);
  axis.dilation = std::max<int64_t>(spacing, 1);
  axis.kernel = (highest.position + axis.pad) / axis.dilation + 1;
  for (BandedConv::Link& link : links) link.position = (link.position + axis.pad) / axis.dilation;
}

/// Without a stride, either kind of convolution is the other with its kernel reversed.
bool change_kind(ConvAxis& axis) {
  axis.transposed = !axis.transposed;
  axis.pad = (axis.kernel - 1) * axis.dilation - axis.pad;
  return axis.stride == 1;
}

Shape kernel_shape(const ConvShapes& conv) {
  Shape shape;
  for (const ConvAxis& axis : conv.axes) shape.push_back(axis.kernel);
  return shape;
}

/// Where the kernel that joins two channels of one group comes among the kernels.
int64_t kernel_number(const ConvShapes& conv, int64_t in, int64_t out) {
  const int64_t group_inputs = conv.input[1] / conv.groups;
  const int64_t group_outputs = conv.output[1] / conv.groups;
  return conv.is_transposed() ? in * group_outputs + out % group_outputs : out * group_inputs + in % group_inputs;
}

}  // namespace

Shape with_packed_pixels(Shape shape, int axis, int64_t phases) {
  shape[1] *= phases;
  shape[axis] /= phases;
  return shape;
}

ConvShapes copying_conv(const Shape& input, int axis, int64_t repeats) {
  ConvShapes conv{input, input, {}, input[1]};
  conv.output[axis] *= repeats;
  for (size_t i = 2; i < input.size(); ++i) conv.axes.push_back({true, input[i], conv.output[i]});
  conv.axes[axis - 2].kernel = conv.axes[axis - 2].stride = repeats;
  return conv;
}

std::optional<BandedConv> band_conv(const ConvShapes& conv, Phases phases) {
  const ConvAxis& original = conv.axes[phases.axis - 2];
  const int64_t coarse = original.transposed ? phases.in : phases.out;
  const int64_t fine = original.transposed ? phases.out : phases.in;
  const int64_t span = coarse * original.stride;
  const bool changes_kind = span % fine != 0;
  if (changes_kind && fine % span != 0) return std::nullopt;

  BandedConv banded{phases,
                    {with_packed_pixels(conv.input, phases.axis, phases.in),
                     with_packed_pixels(conv.output, phases.axis, phases.out), conv.axes},
                    find_links(original, coarse, fine, changes_kind ? fine / span : 1)};
  ConvAxis& along = banded.shapes.axes[phases.axis - 2];
  for (ConvAxis& axis : banded.shapes.axes) {
    if (changes_kind && &axis != &along && !change_kind(axis)) return std::nullopt;
  }
  along = {.transposed = original.transposed != changes_kind,
           .in_size = original.in_size / phases.in,
           .out_size = original.out_size / phases.out,
           .stride = changes_kind ? fine / span : span / fine};
  fit_kernel(along, banded.links);
  // A wide dilation that the phases do not divide leaves a long kernel of mostly zeros.
  constexpr int64_t kMostPositionsForALink = 4;
  if (along.kernel > kMostPositionsForALink * std::ssize(banded.links)) return std::nullopt;
  return banded;
}

Tensor band_weights(const ConvShapes& conv, const Tensor& weights, const BandedConv& banded) {
  const ConvShapes& packed = banded.shapes;
  Tensor result{.element = weights.element, .shape = kernel_shape(packed)};
  const AxisSplit to = split_at_axis(result.shape, banded.phases.axis - 2);
  const AxisSplit from = split_at_axis(kernel_shape(conv), banded.phases.axis - 2);
  result.shape.insert(result.shape.begin(), {packed.output[1], packed.input[1]});
  if (packed.is_transposed()) std::swap(result.shape[0], result.shape[1]);
  result.floats.resize(result.size());

  const bool reverses = packed.is_transposed() != conv.is_transposed();
  const auto copy_tap = [&](int64_t in, int64_t out, const BandedConv::Link& link) {
    const int64_t source = kernel_number(conv, in, out) * from.outer;
    const int64_t kernel =
        kernel_number(packed, link.in_phase * conv.input[1] + in, link.out_phase * conv.output[1] + out);
    for (int64_t outer = 0; outer < to.outer; ++outer) {
      const int64_t row = kernel * to.outer + (reverses ? to.outer - 1 - outer : outer);
      for (int64_t inner = 0; inner < to.inner; ++inner) {
        result.floats[(row * to.size + link.position) * to.inner + (reverses ? to.inner - 1 - inner : inner)] =
            weights.floats[((source + outer) * from.size + link.tap) * from.inner + inner];
      }
    }
  };
  const int64_t group_inputs = conv.input[1] / conv.groups;
  const int64_t group_outputs = conv.output[1] / conv.groups;
  for (int64_t out = 0; out < conv.output[1]; ++out) {
    for (int64_t in = 0; in < group_inputs; ++in) {
      for (const BandedConv::Link& link : banded.links) copy_tap(out / group_outputs * group_inputs + in, out, link);
    }
  }
  return result;
}

}  // namespace systola
