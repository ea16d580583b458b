#pragma once

#include <string>

#include "arch/artifacts.h"
#include "arch/target.h"
#include "compiler/int8/ir/digits.h"
#include "compiler/options.h"

namespace systola::int8 {

struct Scheduled {
  Artifacts artifacts;  ///< one program, with a layer for each stage
  std::string plan;     ///< for people
};

/// Chooses where each buffer lives and how each stage is cut, and writes the program.
Scheduled schedule(const DigitNetwork& network, const Target& target, Strategy strategy);

}  // namespace systola::int8
