#pragma once

#include <string>
#include <vector>

#include "runtime/zynq/zynq_device.h"

namespace systola {

enum class Verdict : uint8_t { Passed, Failed, Untested };

/// "passed", "failed" or "untested".
const char* to_string(Verdict verdict);

struct PartFinding {
  std::string part;  ///< such as "clock", or a unit's name
  Verdict verdict = Verdict::Untested;
  std::string detail;
};

struct SelftestReport {
  std::vector<PartFinding> findings;  ///< one for each part

  std::vector<std::string> failed_parts() const;
  /// A line for each part, and one that sums up.
  std::string text() const;
};

/// Checks the DMA, the clock, the bitstream's identity, the DRAM ports, the memories and each unit against known
/// answers. It needs no model, and overwrites the core's memories. Refuses only if the host cannot do its part.
SelftestReport selftest(Registers& registers, ContiguousMemory& memory, const Architecture& arch,
                        const ZynqOptions& options = {});

}  // namespace systola
