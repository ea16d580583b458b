#pragma once

// A model with host steps in mid-graph has several programs. They follow one another in the .tprog, and so do their
// entries in the .tmodel. They share DRAM1, and leave nothing on the device for each other.

#include <cstdint>
#include <span>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

/// Of an encoded instruction, in whichever instruction set the architecture has.
int instruction_size_bytes(const Architecture& arch);

struct ProgramPart {
  int64_t first_instruction = 0;
  int64_t instructions = 0;
  std::span<const uint8_t> bytes;  ///< within the artifacts' program
  std::vector<Region> inputs;
  std::vector<Region> outputs;
};

/// In the order in which they run. There is always at least one, which may be empty.
std::vector<ProgramPart> program_parts(const Artifacts& artifacts);

/// One program as a model by itself, without metadata.
Artifacts single_program(const Artifacts& artifacts, const ProgramPart& part);

}  // namespace systola
