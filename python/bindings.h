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
#include "support/error.h"
#include "support/text.h"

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

inline pybind11::bytes to_python(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The value that an option's word stands for.
template <typename T>
T choose(const char* option, const std::string& word, const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> words;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    words.push_back(name);
  }
  refuse("{} is \"{}\", but must be one of {}", option, printable(word), join(words, ", "));
}

// A board's package takes these two from runtime_only.cpp, and a workstation's from workstation.cpp.

/// "emulator" or "rtl".
std::unique_ptr<PythonDevice> make_simulated_device(const std::string& name, const Artifacts& artifacts);
void bind_compiler(pybind11::module_& module);

}  // namespace systola
