#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graph/tensor.h"
#include "runtime/image.h"

namespace systola {

struct InputTensors {
  std::vector<Tensor> tensors;  ///< one for each input, with the samples along the first axis; see split_runs
  /// The file that each sample of the first input came from, if they are pictures.
  std::vector<std::string> picture_names;
};

/// Reads one path for each input: a .npy file, a PNG or JPEG, or a folder of either in the order of their names.
/// A model with one input takes any number of pictures.
InputTensors read_input_tensors(const std::vector<std::filesystem::path>& paths, const std::vector<TensorType>& types,
                                const ImageOptions& image_options);

}  // namespace systola
