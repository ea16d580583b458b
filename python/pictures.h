#pragma once

#include <optional>

#include "python/bindings.h"
#include "runtime/findings.h"
#include "runtime/image.h"

namespace systola {

/// One frame's outputs, and what they say.
struct Shot {
  OutputReader reader;
  FrameOutputs outputs;
  Findings findings;
};

/// Of a contiguous array of bytes with three axes.
FrameView view_of(const pybind11::buffer_info& array, bool bgr);

/// ImageRequest, FindingOptions, Shot, and the functions on files of pictures.
void bind_pictures(pybind11::module_& module);

}  // namespace systola
