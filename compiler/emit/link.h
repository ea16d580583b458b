#pragma once

#include <variant>
#include <vector>

#include "arch/artifacts.h"
#include "arch/target.h"

namespace systola {

/// A host step, or the artifacts that `emit` gave for one program.
using LinkedStep = std::variant<HostStep, Artifacts>;

/// Joins the steps into one model. The programs follow one another, and so do their constants, except that programs
/// with the same constants share them. The model's own inputs and outputs are left empty.
Artifacts link(std::vector<LinkedStep> steps, const Target& target);

}  // namespace systola
