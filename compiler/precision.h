#pragma once

#include "arch/target.h"
#include "compiler/options.h"

namespace systola {

/// Refuses a number of bits that the target's tensors cannot have, and a largest error that is not above zero.
void check_precision(const CompileOptions& options, const Target& target);

/// The error on the samples that the compiler tries to stay under, and warns of if it cannot.
double max_error_of(const CompileOptions& options, const Target& target);

}  // namespace systola
