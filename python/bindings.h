#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor.h"
#include "runtime/device.h"

namespace systola {

/// A device, with what it reports beyond its outputs.
class PythonDevice {
 public:
  virtual ~PythonDevice() = default;

  virtual Device& device() = 0;
  /// Since the last call.
  virtual std::vector<std::string> take_warnings() { return {}; }
  virtual std::optional<int64_t> cycles() const { return std::nullopt; }
};

/// `arrays` are .npy files, one for each of `types`.
std::vector<Tensor> parse_arrays(const std::vector<std::string>& arrays, const std::vector<TensorType>& types);

// A board's package takes these two from runtime_only.cpp, and a workstation's from workstation.cpp.

/// "emulator" or "rtl".
std::unique_ptr<PythonDevice> make_simulated_device(const std::string& name, const Artifacts& artifacts);
void bind_compiler(pybind11::module_& module);

}  // namespace systola
