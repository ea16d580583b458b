#pragma once

namespace systola {

/// What a mask holds, in place of minus infinity, on its way from the host to the 8-bit core. It swallows any score,
/// and sums of it are still finite. It is meant to saturate at the port.
constexpr float kHiddenScore = -1e12F;

}  // namespace systola
