#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace systola {

/// The names of classes, one a line.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

/// Those of an output. Refuses more or fewer than it scores.
std::vector<std::string> read_class_names(const std::filesystem::path& path, const TensorType& output);

/// A model's own names, if there is one for each class of the output, and otherwise none.
std::vector<std::string> names_for(const TensorType& output, const std::vector<std::string>& names);

/// The indices of the `count` largest scores, largest first; the earlier wins a tie.
std::vector<int64_t> top_classes(std::span<const float> scores, int count);

/// How many classes an output of this shape scores: its last axis longer than 1.
int64_t class_count(const Shape& scores);

/// A line for each sample, with its `count` best classes and their scores. An integer output with one value a sample
/// is the class itself. Classes and samples that have no name are numbered.
std::string print_classes(const Tensor& scores, int64_t classes, int count, const std::vector<std::string>& class_names,
                          const std::vector<std::string>& sample_names);

}  // namespace systola
