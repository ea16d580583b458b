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
  std::vector<std::string> warnings;  ///< of the files in folders that were left out
};

/// Reads one path for each input: a .npy or .npz file, a picture, or a folder of them in the order of their names.
/// A model with one input takes any number of pictures and folders. runtime/input_files.h reads one run at a time.
InputTensors read_input_tensors(const std::vector<std::filesystem::path>& paths, const std::vector<TensorType>& types,
                                const ImageOptions& image_options);

}  // namespace systola
