#pragma once

#include <cstdint>
#include <vector>

#include "compiler/int8/ir/digits.h"

namespace systola::int8 {

/// The digits of a buffer, laid out as in DigitBuffer::values.
using Planes = std::vector<int8_t>;

/// Gives what the core would leave in every buffer, from what each input holds. It is the plain statement of what a
/// DigitNetwork means, which any schedule must match bit for bit.
std::vector<Planes> evaluate_digits(const DigitNetwork& network, std::vector<Planes> inputs);

}  // namespace systola::int8
