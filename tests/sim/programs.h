#pragma once

#include <vector>

#include "arch/artifacts.h"
#include "arch/isa/encoding.h"
#include "runtime/device.h"

namespace systola {

/// Three banks of local memory and two of accumulators, the last of each short.
inline Architecture small_architecture(int array_size = 4, DataType type = DataType::Fp16Bp8,
                                       int accumulator_bits = 0) {
  return {.data_type = type,
          .array_size = array_size,
          .dram0_depth = 16384,
          .dram1_depth = 16384,
          .local_depth = 1100,
          .accumulator_depth = 600,
          .accumulator_bits = accumulator_bits};
}

/// With one input and one output, both at the start of DRAM0.
inline Artifacts artifacts_of(const Architecture& arch, const Program& program, int64_t input_vectors = 1,
                              int64_t output_vectors = 1) {
  return {.name = "test",
          .arch = arch,
          .program = encode_program(program, arch),
          .inputs = {{"x", 0, input_vectors}},
          .outputs = {{"y", 0, output_vectors}}};
}

/// Loads the artifacts and runs them once.
inline std::vector<Bytes> run_once(Device& device, const Artifacts& artifacts, const std::vector<Bytes>& inputs) {
  device.load(artifacts);
  device.start(inputs);
  return device.finish();
}

}  // namespace systola
