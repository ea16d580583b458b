// Fourier transforms, as products with constant bases, and the windows and filters that go with them. A complex number
// is a last axis of size 2.

#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "compiler/onnx/operators/compose.h"

namespace systola::onnx_import {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

struct Transform {
  int64_t length = 0;
  int64_t inputs = 0;   ///< how many samples are read; the rest are zeros
  int64_t outputs = 0;  ///< how many frequencies are written
  int64_t input_parts = 1;
  int64_t output_parts = 2;
  bool inverse = false;
};

/// Has the shape [inputs, input_parts, outputs * output_parts].
ValueId fourier_basis(GraphBuilder& builder, const Transform& transform) {
  const Shape shape = {transform.inputs, transform.input_parts, transform.outputs * transform.output_parts};
  check_shape(shape);
  builder.reserve(element_count(shape), sizeof(float));
  const auto length = static_cast<double>(transform.length);
  std::vector<float> basis;
  basis.reserve(element_count(shape));
  for (int64_t n = 0; n < transform.inputs; ++n) {
    // Where the result is real, each frequency also stands for its mirror image, unless it is its own.
    const bool mirrored = transform.output_parts == 1 && 2 * n % transform.length != 0;
    const double magnitude = transform.inverse ? (mirrored ? 2 : 1) / length : 1;
    for (int64_t part = 0; part < transform.input_parts; ++part) {
      for (int64_t k = 0; k < transform.outputs; ++k) {
        const double angle = kTurn * static_cast<double>(n * k % transform.length) / length;
        const std::complex<double> factor =
            std::polar(magnitude, (transform.inverse ? angle : -angle) + kTurn / 4 * static_cast<double>(part));
        basis.push_back(static_cast<float>(factor.real()));
        if (transform.output_parts == 2) basis.push_back(static_cast<float>(factor.imag()));
      }
    }
  }
  return builder.constant(shape, std::move(basis));
}

int64_t parts_of(const Shape& signal) {
  if (signal.size() < 2 || (signal.back() != 1 && signal.back() != 2) || element_count(signal) == 0) {
    refuse("the signal {} must end in an axis of size 1 if it is real, or 2 if it is complex", to_string(signal));
  }
  return signal.back();
}

Operand dft(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  const int64_t parts = parts_of(node.shape(0));
  const int rank = node.rank(0);
  const int axis = node.has_input(2) ? resolve_axis(constant_count(node, 2, "axis", -rank), rank)
                                     : node.axis("axis", node.opset() < 20 ? 1 : -2, rank);
  if (axis == rank - 1) refuse("its last axis holds the parts of complex numbers, and cannot be transformed");
  const bool inverse = node.flag("inverse");
  const bool one_sided = node.flag("onesided");
  const bool real_result = inverse && one_sided;
  const int64_t size = node.shape(0)[axis];
  const int64_t length = node.has_input(1) ? constant_count(node, 1, "dft_length") : real_result ? 2 * size - 2 : size;
  if (length == 0) refuse("a single frequency needs 'dft_length'");
  const int64_t half = length / 2 + 1;
  const Transform transform{length,
                            std::min(size, real_result ? half : length),
                            one_sided && !inverse ? half : length,
                            parts,
                            real_result ? 1 : 2,
                            inverse};

  const ValueId x = move_axis(builder, slice(builder, node.input(0), axis, 0, transform.inputs), axis, -2);
  Shape shape = builder.shape(x);
  shape.pop_back();
  shape.back() *= parts;
  const ValueId basis =
      builder.reshape(fourier_basis(builder, transform), {shape.back(), transform.outputs * transform.output_parts});
  const ValueId product = multiply_matrices(builder, builder.reshape(x, shape), basis);
  shape.back() = transform.outputs;
  shape.push_back(transform.output_parts);
  return move_axis(builder, builder.reshape(product, shape), -2, axis);
}

/// A strided convolution. Runs of samples become its channels, since one channel would leave the array's lanes empty.
Operand stft(NodeReader& node) {
  GraphBuilder& builder = node.builder();
  // PyTorch leaves out the last axis of a real signal.
  const ValueId signal = node.rank(0) == 2 ? unsqueeze(builder, node.input(0), 2) : node.input(0);
  const Shape shape = builder.shape(signal);
  const int64_t parts = parts_of(shape);
  if (shape.size() != 3) refuse("the signal {} must have a batch and one axis of time", to_string(shape));
  const int64_t step = constant_count(node, 1, "frame_step");
  int64_t length = node.has_input(2) ? element_count(node.shape(2)) : shape[1];
  if (node.has_input(3)) length = constant_count(node, 3, "frame_length");
  if (length == 0 || length > shape[1] || (node.has_input(2) && node.shape(2) != Shape{length})) {
    refuse("frames of {} samples must fit in the signal {}, and be as long as the window", length, to_string(shape));
  }
  const int64_t bins = node.flag("onesided", true) ? length / 2 + 1 : length;
  ValueId basis = fourier_basis(builder, {length, length, bins, parts});
  if (node.has_input(2)) basis = builder.binary(BinaryFunction::Mul, basis, align(builder, node.input(2), 0, 3));

  const int64_t run = std::gcd(step, length);
  const int64_t runs = shape[1] / run;
  const ValueId kernels = builder.transpose(builder.reshape(basis, {length / run, run * parts, 2 * bins}), {2, 1, 0});
  const ValueId samples = builder.reshape(slice(builder, signal, 1, 0, runs * run), {shape[0], runs, run * parts});
  const ValueId spectra = builder.conv({false, 1, {step / run}, {}, {}}, {move_axis(builder, samples, 2, 1), kernels});
  return builder.reshape(move_axis(builder, spectra, 1, 2), {shape[0], builder.shape(spectra)[2], bins, 2});
}

ValueId as_output_type(NodeReader& node, Shape shape, std::vector<float> values) {
  const ElementType element = element_type_of(node.integer("output_datatype", 1));
  return node.builder().cast(node.builder().constant(std::move(shape), std::move(values)), element);
}

/// A constant, less a cosine, plus a cosine of twice the frequency.
ValueId cosine_window(NodeReader& node, double constant, double first, double second) {
  const int64_t size = constant_count(node, 0, "size", 0);
  const auto period = static_cast<double>(node.flag("periodic", true) ? size : size - 1);
  node.builder().reserve(size, sizeof(float));
  std::vector<float> values(size);
  for (int64_t i = 0; i < size; ++i) {
    const double angle = kTurn * static_cast<double>(i) / period;
    values[i] = static_cast<float>(constant - first * std::cos(angle) + second * std::cos(2 * angle));
  }
  return as_output_type(node, {size}, std::move(values));
}

Operand blackman_window(NodeReader& node) { return cosine_window(node, 0.42, 0.5, 0.08); }
Operand hann_window(NodeReader& node) { return cosine_window(node, 0.5, 0.5, 0); }

Operand hamming_window(NodeReader& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46, 0);
  const float alpha = node.real("alpha", 0.54F);
  return cosine_window(node, alpha, node.real("beta", 0.46F), 0);
}

/// Triangles whose corners are evenly spaced in mels, and then moved down to whole frequency bins.
Operand mel_weight_matrix(NodeReader& node) {
  const int64_t bands = constant_count(node, 0, "num_mel_bins");
  const int64_t length = constant_count(node, 1, "dft_length");
  const auto rate = static_cast<double>(constant_count(node, 2, "sample_rate"));
  const double lowest = node.constant_scalar(3, "lower_edge_hertz");
  const double highest = node.constant_scalar(4, "upper_edge_hertz");
  const int64_t bins = length / 2 + 1;
  const auto bin_of = [&](double hertz) { return std::floor(static_cast<double>(length + 1) * hertz / rate); };
  if (!(lowest >= 0 && lowest <= highest && bin_of(highest) <= static_cast<double>(bins))) {
    refuse("the edges {} and {} Hz must rise from 0 to half the sample rate, {}", lowest, highest, rate);
  }
  const auto mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double spacing = (mel(highest) - mel(lowest)) / static_cast<double>(bands + 2);
  const auto corner = [&](int64_t i) {
    const double hertz = 700 * (std::pow(10, (mel(lowest) + static_cast<double>(i) * spacing) / 2595) - 1);
    return std::clamp<int64_t>(static_cast<int64_t>(bin_of(hertz)), 0, bins - 1);
  };
  node.builder().reserve(bins * bands, sizeof(float));
  std::vector<float> weights(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = corner(band + 1);
    weights[peak * bands + band] = 1;
    for (const int64_t foot : {corner(band), corner(band + 2)}) {
      for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
        weights[bin * bands + band] = static_cast<float>(bin - foot) / static_cast<float>(peak - foot);
      }
    }
  }
  return as_output_type(node, {bins, bands}, std::move(weights));
}

}  // namespace

std::span<const Operator> signal_operators() {
  static constexpr auto table = std::to_array<Operator>({
      {"BlackmanWindow", blackman_window, Place::Compiler},
      {"DFT", dft, Place::Array, "a MatMul"},
      {"HammingWindow", hamming_window, Place::Compiler},
      {"HannWindow", hann_window, Place::Compiler},
      {"MelWeightMatrix", mel_weight_matrix, Place::Compiler},
      {"STFT", stft, Place::Array, "a Conv"},
  });
  return table;
}

}  // namespace systola::onnx_import
