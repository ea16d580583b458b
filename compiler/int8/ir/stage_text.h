#pragma once

#include <string>

#include "compiler/int8/ir/stages.h"

namespace systola::int8 {

std::string print_stage(const Stage& stage, int lanes);

}  // namespace systola::int8
