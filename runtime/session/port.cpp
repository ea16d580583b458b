#include "runtime/port.h"

#include <algorithm>
#include <cmath>

#include "arch/artifacts/port_layout.h"
#include "arch/hidden_score.h"
#include "arch/int8/arithmetic.h"
#include "runtime/session/port_values.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// Calls `visit(element, scalar, scale, zero_point)` with each element's index in the tensor and in the vectors. Of two
/// digits, `scalar` is the high one.
template <typename Visit>
void for_each_element(const Port& port, const PortLayout& layout, int lanes, Visit visit) {
  const int64_t pixel_step = port.digits == 0 ? layout.vectors_per_pixel * lanes : lanes;
  const int64_t block_step = port.digits == 0 ? lanes : port.digits * layout.pixels() * lanes;
  for (int64_t outer = 0; outer < layout.outer; ++outer) {
    for (int64_t inner = 0; inner < layout.inner; ++inner) {
      const int64_t pixel = outer * layout.inner + inner;
      for (int64_t block = 0, channel = 0; block < layout.blocks; ++block) {
        const int zero_point = zero_point_of(port, block);
        for (int lane = 0; lane < lanes && channel < layout.channels; ++lane, ++channel) {
          visit((outer * layout.channels + channel) * layout.inner + inner,
                pixel * pixel_step + block * block_step + lane, scale_of(port, channel), zero_point);
        }
      }
    }
  }
}

}  // namespace

int to_word(double value, double scale, int zero_point, int digits, Overflow& overflow) {
  const double fineness = digits == 2 ? 256 : 1;
  const double lowest = digits == 2 ? INT16_MIN - int8::kWordBias : INT8_MIN;
  const double highest = digits == 2 ? INT16_MAX - int8::kWordBias : INT8_MAX;
  const double steps = (value / scale + zero_point) * fineness;
  const double held = std::clamp(std::floor(steps + 0.5), lowest, highest);
  if (std::abs(steps - held) > 1 && value != kHiddenScore) overflow.note(value, (held / fineness - zero_point) * scale);
  return static_cast<int>(held * 256 / fineness) + int8::kWordBias;
}

void refuse_nan(const Port& port, int64_t element) {
  refuse("\"{}\" is NaN at element {}; check that the input lies where the model's first operators are defined",
         printable(port.name), element);
}

void Overflow::note(double value, double largest_held) { merge({1, value, largest_held}); }

void Overflow::merge(const Overflow& other) {
  if (other.count == 0) return;
  if (count == 0 || std::abs(other.worst * limit) > std::abs(worst * other.limit)) {
    worst = other.worst;
    limit = other.limit;
  }
  count += other.count;
}

std::string Overflow::describe(const std::string& input) const {
  return fmt::format(
      "{} of input \"{}\" saturated: it reaches {:g}, and the compiled model holds up to {:g}. Scale the input as in "
      "training, or compile with --calibration on inputs like it",
      counted(count, "value"), printable(input), worst, limit);
}

Scalar to_scalar(double value, double scale, const NumberFormat& format, Overflow& overflow) {
  const double stored = value / scale;
  const Scalar scalar = format.from_real(stored);
  if (format.is_float()) return scalar;
  // Rounding moves a value by half a step at most.
  const double step = 1.0 / (1 << format.fraction_bits);
  if (std::abs(stored - scalar * step) > step) overflow.note(value, format.largest() * std::abs(scale));
  return scalar;
}

Vectors pack_port(const Tensor& tensor, const Port& port, const Architecture& arch, Overflow* overflow) {
  SYSTOLA_CHECK(tensor.size() == element_count(port.shape), "port {} is {}, but its tensor is {}", port.name,
                to_string(port.shape), to_string(tensor.shape));
  const PortLayout layout(port, arch.array_size);
  const NumberFormat& format = arch.format();
  Vectors vectors(layout.vectors() * arch.array_size);
  Overflow ignored;
  Overflow& found = overflow != nullptr ? *overflow : ignored;
  const int64_t plane = layout.pixels() * arch.array_size;
  if (port.digits != 0 && layout.blocks > 0) {
    const int64_t last = layout.blocks - 1;
    std::fill_n(vectors.begin() + last * port.digits * plane, plane, zero_point_of(port, last));
  }
  for_each_element(port, layout, arch.array_size, [&](int64_t element, int64_t scalar, double scale, int zero_point) {
    const double value = tensor.at(element);
    if (std::isnan(value)) refuse_nan(port, element);
    if (port.digits == 0) {
      vectors[scalar] = to_scalar(value, scale, format, found);
      return;
    }
    const int word = to_word(value, scale, zero_point, port.digits, found);
    vectors[scalar] = int8::high_digit(word);
    if (port.digits == 2) vectors[scalar + plane] = int8::low_digit(word);
  });
  return vectors;
}

Tensor unpack_port(std::span<const Scalar> vectors, const Port& port, const Architecture& arch) {
  const PortLayout layout(port, arch.array_size);
  SYSTOLA_CHECK(std::ssize(vectors) == layout.vectors() * arch.array_size, "port {} has {} vectors, but got {} scalars",
                port.name, layout.vectors(), vectors.size());
  const NumberFormat& format = arch.format();
  Tensor tensor{ElementType::Float32, port.shape, std::vector<float>(element_count(port.shape))};
  const int64_t plane = layout.pixels() * arch.array_size;
  for_each_element(port, layout, arch.array_size, [&](int64_t element, int64_t scalar, double scale, int zero_point) {
    double stored = format.to_real(vectors[scalar]) - zero_point;
    if (port.digits == 2) stored += vectors[scalar + plane] / 256.0;
    tensor.floats[element] = static_cast<float>(stored * scale);
  });
  return tensor;
}

}  // namespace systola
