#pragma once

namespace systola {

/// The weight that cubic convolution with the coefficient `a` gives a pixel at this distance.
template <typename Real>
Real cubic_weight(Real a, Real distance) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

}  // namespace systola
