#pragma once

// The keys of a .tmeta that tell of pictures and classes. They are left out when there is nothing to tell.

#include <string>

#include "arch/metadata.h"
#include "support/json.h"

namespace systola {

/// Each key comes on a line of its own, after a line end and before a comma.
std::string print_picture_record(const Metadata& metadata);

void parse_picture_record(const JsonValue& root, Metadata& metadata);

}  // namespace systola
