#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace systola {

/// The names of a classifier's classes, one a line.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

/// The indices of the `count` largest scores, largest first; the earlier wins a tie.
std::vector<int64_t> top_classes(std::span<const float> scores, int count);

}  // namespace systola
