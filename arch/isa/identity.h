#pragma once

// How our core describes itself. Identify writes one byte of the description to the low eight bits of lane 0 of a local
// vector, and zero to the rest of it. Tensil's hardware skips the opcode and leaves the vector as it was.

#include <cstdint>
#include <string>

#include "arch/architecture.h"

namespace systola {

constexpr uint8_t kIdentityMark = 0x53;

/// Every core has this many bytes. The last of them counts those that follow, which hold the keys of a .tarch that
/// the first ones have no room for.
constexpr int kIdentityBytes = 16;

Bytes identity_of(const Architecture& arch);

/// What differs between the identity that a bitstream gave and an architecture's, for a message.
std::string describe_identity_difference(const Bytes& found, const Architecture& wanted);

}  // namespace systola
