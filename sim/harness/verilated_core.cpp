#include "sim/harness/verilated_core.h"

#include <dlfcn.h>

#include "support/error.h"
#include "support/files.h"

namespace systola {
namespace {

template <typename Function>
void bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  SYSTOLA_CHECK(function != nullptr, "the simulator lacks {}", name);
}

}  // namespace

VerilatedCore::VerilatedCore(const std::filesystem::path& library, bool is_ours, const std::filesystem::path& waveform)
    : is_ours_(is_ours) {
  // Never closed, since Verilator's thread-local objects outlive any one model.
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    refuse("cannot load the simulator: {}. Set SYSTOLA_CACHE_DIR to a folder that programs may run from", dlerror());
  }
  void* (*create)(int, const char*) = nullptr;
  bind(handle, "shim_create", create);
  bind(handle, "shim_destroy", destroy_);
  bind(handle, "shim_pin", pin_);
  bind(handle, "shim_settle", settle_);
  // Verilator would pass over a file that it cannot open in silence.
  if (!waveform.empty()) write_file(waveform, "");
  shim_ = create(static_cast<int>(is_ours), waveform.c_str());
}

VerilatedCore::~VerilatedCore() { destroy_(shim_); }

Pin VerilatedCore::pin(const std::string& name) const {
  const Pin found = find_pin(name);
  if (found.address == nullptr) fail("the top has no port " + name);
  return found;
}

void VerilatedCore::fail(const std::string& fault) const {
  if (is_ours_) bug("in the RTL, {}", fault);
  refuse("in the given Verilog, {}. Check that it was generated for the model's architecture", fault);
}

Pin VerilatedCore::find_pin(const std::string& name) const {
  Pin found;
  found.address = pin_(shim_, name.c_str(), &found.bits);
  return found;
}

}  // namespace systola
