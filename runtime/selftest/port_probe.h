#pragma once

#include <vector>

#include "runtime/selftest/selftest.h"

namespace systola {

/// The part that says whether the bitstream has the architecture.
constexpr const char* kBitstreamPart = "bitstream";

/// Sends single vectors from each DRAM bank to each, and gives the parts that fail.
///
/// The handshake needs working ports, and would call a broken one another architecture. So this comes first, and uses
/// only instructions that are safe on any core. What another architecture could explain, it leaves to the handshake.
std::vector<PartFinding> probe_ports(Handshake& handshake, AxiDma& dma, const Architecture& arch, Seconds timeout);

}  // namespace systola
