#include "compiler/precision.h"

#include "support/error.h"

namespace systola {

void check_precision(const CompileOptions& options, const Target& target) {
  if (options.max_error && !(*options.max_error > 0)) {
    refuse("--max-error is {:g}, but must be above 0; 0.05 stands for 5%", *options.max_error);
  }
  if (options.precision == Precision::Auto || target.has(Capability::Digits)) return;
  const int bits = options.precision == Precision::Bits8 ? 8 : 16;
  const NumberFormat& format = target.types.activation;
  if (format.bits == bits) return;
  refuse(
      "--precision {} needs an architecture that offers it, and every tensor of this one is {}, of {} bits. Leave the "
      "option out, or use an 8-bit core such as ultra96v2_int8",
      bits, format.name, format.bits);
}

double max_error_of(const CompileOptions& options, const Target& target) {
  return options.max_error.value_or(target.has(Capability::Digits) ? 0.05 : 0.02);
}

}  // namespace systola
