#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "arch/metadata.h"

namespace systola {

/// The newest version of the .tmeta format, which is the one written.
constexpr int kMetadataVersion = 2;

/// The contents of a .tmeta.
struct MetadataFile {
  Metadata metadata;
  /// Of the other artifacts of the same compile, by role: "model", "program" and "constants".
  std::map<std::string, uint32_t> checksums;
  std::string source;  ///< the name of the model's file, if it is known

  bool operator==(const MetadataFile&) const = default;
};

std::string print_metadata(const MetadataFile& file);

/// `origin` names the text in refusals.
MetadataFile parse_metadata(std::string_view text, const std::string& origin);

}  // namespace systola
