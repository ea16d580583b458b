#include "runtime/port.h"

#include <cmath>

#include "arch/artifacts/port_layout.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// Calls `visit(element, scalar, scale)` with each element's index in the tensor and in the vectors.
template <typename Visit>
void for_each_element(const Port& port, const PortLayout& layout, int lanes, Visit visit) {
  const int64_t scalars_per_pixel = layout.vectors_per_pixel * lanes;
  for (int64_t outer = 0; outer < layout.outer; ++outer) {
    for (int64_t inner = 0; inner < layout.inner; ++inner) {
      const int64_t pixel = outer * layout.inner + inner;
      for (int64_t channel = 0; channel < layout.channels; ++channel) {
        visit((outer * layout.channels + channel) * layout.inner + inner, pixel * scalars_per_pixel + channel,
              port.scales.empty() ? 1.0 : double{port.scales[channel]});
      }
    }
  }
}

}  // namespace

void Overflow::note(double value, double largest_held) { merge({1, value, largest_held}); }

void Overflow::merge(const Overflow& other) {
  if (other.count == 0) return;
  if (count == 0 || std::abs(other.worst) * limit > std::abs(worst) * other.limit) {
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
  for_each_element(port, layout, arch.array_size, [&](int64_t element, int64_t scalar, double scale) {
    const double value = tensor.at(element);
    if (std::isnan(value)) {
      refuse("\"{}\" is NaN at element {}; check that the input lies where the model's first operators are defined",
             printable(port.name), element);
    }
    vectors[scalar] = to_scalar(value, scale, format, found);
  });
  return vectors;
}

Tensor unpack_port(std::span<const Scalar> vectors, const Port& port, const Architecture& arch) {
  const PortLayout layout(port, arch.array_size);
  SYSTOLA_CHECK(std::ssize(vectors) == layout.vectors() * arch.array_size, "port {} has {} vectors, but got {} scalars",
                port.name, layout.vectors(), vectors.size());
  const NumberFormat& format = arch.format();
  Tensor tensor{ElementType::Float32, port.shape, std::vector<float>(element_count(port.shape))};
  for_each_element(port, layout, arch.array_size, [&](int64_t element, int64_t scalar, double scale) {
    tensor.floats[element] = static_cast<float>(format.to_real(vectors[scalar]) * scale);
  });
  return tensor;
}

}  // namespace systola
