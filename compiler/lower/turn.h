#pragma once

#include "compiler/lower/network_builder.h"

namespace systola {

/// A view that is cheap to read in `layout`. Where the layout's lanes run down the view's pixels, and the target has
/// ComputedWeights, that is a transposed copy: the vectors become the columns of tiles, and the identity matrix streams
/// through them. Otherwise it is the view itself.
View turn(NetworkBuilder& builder, const View& view, const Layout& layout);

}  // namespace systola
