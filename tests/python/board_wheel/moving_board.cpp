// A board for fake_pynq.py whose core needs no Verilator, and a model for it that needs no compiler.

#include "arch/artifact_files.h"
#include "tests/python/board_library.h"
#include "tests/runtime/zynq/board/moving_core.h"
#include "tests/runtime/zynq/board/moving_model.h"

namespace systola {

CoreMaker core_under_python(const Architecture& arch) { return moving_core(arch); }

/// Writes moving.tmodel for pynqz1. Its output "backwards" is the rows of its input "x" in reverse.
extern "C" void write_moving_model(const char* folder, uint32_t rows) {
  Artifacts artifacts = MovingModel({}, rows, 1).artifacts;
  artifacts.outputs.resize(1);
  const Shape shape = {rows, artifacts.arch.array_size};
  Metadata& metadata = artifacts.metadata.emplace();
  metadata.inputs = {{"x", ElementType::Float32, shape}};
  metadata.outputs = {{"backwards", ElementType::Float32, shape}};
  metadata.steps = {ProgramStep{{{"x", shape, 1, 0}}, {{"backwards", shape, 1, rows}}}};
  metadata.dram0_vectors = artifacts.arch.dram0_depth;
  metadata.dram1_vectors = artifacts.arch.dram1_depth;
  write_artifacts(artifacts, folder);
}

}  // namespace systola
