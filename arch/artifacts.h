#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "arch/metadata.h"

namespace systola {

/// An input or output entry of a .tmodel: vectors of DRAM0. Tensil splits a scattered tensor into several of one name.
struct Region {
  std::string name;
  int64_t base = 0;
  int64_t size = 0;

  bool operator==(const Region&) const = default;
};

/// The contents of a .tdata, and the DRAM1 address of its first vector.
struct Constants {
  int64_t base = 0;
  Bytes bytes;

  bool operator==(const Constants&) const = default;
};

/// A compiled model in memory: a .tmodel and the files that it names.
struct Artifacts {
  std::string name;
  Architecture arch;
  Bytes program;
  std::vector<Constants> constants;
  std::vector<Region> inputs;
  std::vector<Region> outputs;
  bool load_consts_to_local = false;
  std::optional<Metadata> metadata;  ///< absent from Tensil's own

  bool operator==(const Artifacts&) const = default;
};

}  // namespace systola
