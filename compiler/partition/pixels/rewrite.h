#pragma once

#include <span>

#include "compiler/partition/pixels/roles.h"

namespace systola {

/// Packs each slot by its number of phases. Slots that a node ties must have the same number, and band_conv must accept
/// those on the two sides of a node that Bands.
void rewrite_packed(Graph& graph, Stages& stages, const Roles& roles, std::span<const int64_t> phases);

}  // namespace systola
