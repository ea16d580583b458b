#pragma once

// What the generated packages of the two cores have in common.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rtl/generator.h"

namespace systola {

/// A SystemVerilog name, and its value from any C++ integer or enumeration.
struct NamedValue {
  template <typename T>
  NamedValue(std::string name, T value) : name(std::move(name)), value(static_cast<int64_t>(value)) {}

  std::string name;
  int64_t value;
};

using NamedValues = std::vector<NamedValue>;

std::string local_parameters(std::string_view type, std::string_view literal_prefix, const NamedValues& constants);

std::string enumeration(std::string_view type, int bits, const NamedValues& constants);

/// The whole package: what the modules of rtl/common need, and then a core's own `declarations`.
std::string package_text(const Architecture& arch, const RtlOptions& options, const std::string& declarations);

}  // namespace systola
