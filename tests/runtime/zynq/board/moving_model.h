#pragma once

#include "arch/artifacts.h"
#include "runtime/device.h"

namespace systola {

/// A model that only moves data, an instruction a vector: its first output is its input backwards, and its second is
/// its constants. It overwrites its input, as programs may.
class MovingModel {
 public:
  /// `seed` chooses the constants, which stay in local memory if `has_local_constants`.
  MovingModel(const Architecture& arch, uint32_t input_vectors, uint32_t seed, bool has_local_constants = false);

  /// `seed` chooses the input.
  std::vector<Bytes> inputs(uint32_t seed) const;
  std::vector<Bytes> outputs(uint32_t seed) const;

  /// Whether the device, which has the model loaded, gives those outputs.
  bool runs_right(Device& device, uint32_t seed) const;

  Artifacts artifacts;
};

}  // namespace systola
