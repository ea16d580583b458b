#pragma once

// The true classes of samples.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor.h"
#include "runtime/input_files.h"

namespace systola {

/// From a .npy file, or from the array of a .npz file that is named as labels or is its only list of integers.
Tensor read_true_classes(const std::filesystem::path& path);

struct FolderLabels {
  std::optional<Tensor> classes;  ///< for each sample
  std::string note;               ///< how they were numbered, or why they could not be
};

/// Takes each sample's subfolder for its class. The subfolders may have the classes' names or their numbers; or there
/// is one for each class, in the order of their names. Gives nothing, and no note, unless the samples lie in subfolders
/// and the output classifies them.
FolderLabels label_by_folders(const InputFiles& inputs, const TensorType& scores,
                              const std::vector<std::string>& class_names);

}  // namespace systola
