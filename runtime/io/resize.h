#pragma once

#include <cstdint>

#include "runtime/frame.h"
#include "runtime/io/picture.h"

namespace systola {

enum class Resampling : uint8_t {
  Averaging,  ///< bilinear, and over more pixels when the picture shrinks, as in Pillow
  Bilinear,   ///< always between four pixels, as in OpenCV
};

/// Resizes the frame and puts it on the canvas, which has its channels, where the framing says. What falls outside is
/// not computed, and the rest of the canvas stays as it is.
void resize_onto(const FrameView& frame, const Framing& framing, Resampling resampling, Picture& canvas);

}  // namespace systola
