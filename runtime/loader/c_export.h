#pragma once

#include <string>
#include <string_view>

#include "arch/artifacts.h"

namespace systola {

/// The text of `<name>.h` and `<name>.c`, which define the SystolaModel `<name>` for the C driver.
struct CModel {
  std::string header;
  std::string source;
  size_t memory_bytes = 0;  ///< that the application gives the driver
  int host_steps = 0;       ///< that it must compute
};

/// The nearest name that C takes for a model, and that is none of the driver's own.
std::string c_identifier(std::string_view name);

/// `name` is such an identifier. Refuses a model that no board can run.
CModel export_c(const Artifacts& artifacts, const std::string& name);

}  // namespace systola
