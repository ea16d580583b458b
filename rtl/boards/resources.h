#pragma once

#include "arch/architecture.h"
#include "rtl/generator.h"

namespace systola {

struct Resources {
  double luts = 0;
  double dsps = 0;
  double block_rams = 0;  ///< of 36 Kibit; one of 18 counts a half
  double ultra_rams = 0;

  bool fits(const Resources& limit) const {
    return luts <= limit.luts && dsps <= limit.dsps && block_rams <= limit.block_rams && ultra_rams <= limit.ultra_rams;
  }
};

/// What Yosys maps the core to on AMD's parts: DSPs and RAMs by its rules, LUTs by a fit to its results.
Resources core_resources(const Architecture& arch, const RtlOptions& options);

}  // namespace systola
