#pragma once

// Marks on an RGB picture. Their sizes follow the picture's, and each class has a colour of its own.

#include <array>
#include <cstdint>

#include "runtime/findings.h"

namespace systola {

/// Mixes the class's colour into a pixel.
void tint(Picture& picture, int64_t pixel, int64_t class_index);

void draw_box(Picture& picture, const Sighting& object);

/// The name and the score, at the box's top left corner. The font has only ASCII, so another name becomes its number.
void draw_label(Picture& picture, const Sighting& sighting);

}  // namespace systola
