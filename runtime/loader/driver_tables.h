#pragma once

#include <vector>

#include "arch/artifacts.h"
#include "runtime/loader/core_tables.h"

namespace systola {

/// Refuses more than a Zynq's memory holds.
size_t to_bytes(int64_t vectors, const Architecture& arch);

/// A compiled model as the C driver takes it.
class DriverTables {
 public:
  /// Refuses a model that no board can run. The constants stay in the artifacts.
  explicit DriverTables(const Artifacts& artifacts);

  const SystolaBinary& binary() const { return binary_; }

  /// Drops what a driver needs only while it loads. The artifacts may go too.
  void forget_uploads();

 private:
  CoreTables core_;
  Bytes probe_marker_;
  Bytes streams_;
  std::vector<SystolaConstants> constants_;
  std::vector<SystolaProgram> programs_;
  SystolaBinary binary_{};
};

}  // namespace systola
