#pragma once

#include <memory>

#include "compiler/int8/ir/digits.h"
#include "compiler/verify/stepped_model.h"

namespace systola {

/// A program of the 8-bit core. Its buffers are those of the stages.
///
/// The compiled program never holds the whole of a buffer that it makes in stripes. So the network is scheduled again,
/// with every buffer as an output. No schedule changes a bit of any result.
std::shared_ptr<CoreStep> digit_step(int8::StageNetwork stages, int8::DigitNetwork digits, const Target& target);

}  // namespace systola
