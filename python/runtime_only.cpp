#include "python/bindings.h"
#include "support/error.h"

namespace systola {

std::unique_ptr<PythonDevice> make_simulated_device(const std::string& name, const Artifacts& /*artifacts*/) {
  refuse("this installation has the runtime alone, without the {}. Give a pynq.Overlay or \"board\" as the device",
         name);
}

void bind_compiler(pybind11::module_& module) { module.attr("runtime_only") = true; }

}  // namespace systola
