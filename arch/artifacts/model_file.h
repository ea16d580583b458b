#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

struct ConstantsEntry {
  std::string file_name;
  int64_t base = 0;
  int64_t size = 0;  ///< in vectors

  bool operator==(const ConstantsEntry&) const = default;
};

/// The contents of a .tmodel.
struct ModelFile {
  std::string name;
  std::string program_file_name;
  int64_t program_size_bytes = 0;
  std::vector<ConstantsEntry> constants;
  std::vector<Region> inputs;
  std::vector<Region> outputs;
  Architecture arch;
  bool load_consts_to_local = false;
  int programs = 1;

  bool operator==(const ModelFile&) const = default;
};

/// With exactly the keys that Tensil's drivers accept, unless there are several programs, which they would run as one.
std::string print_model_file(const ModelFile& file);

/// `origin` names the text in refusals.
ModelFile parse_model_file(std::string_view text, const std::string& origin);

}  // namespace systola
