#include "runtime/tensor_files.h"

#include <algorithm>

#include "runtime/batch.h"
#include "runtime/io/npy.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    const bool is_hidden = path.filename().string().starts_with('.');
    if (!is_hidden && (is_image_file(path) || extension_of(path) == ".npy")) files.push_back(path);
  }
  if (error) refuse("cannot read the folder {}: {}", folder.string(), error.message());
  if (files.empty()) refuse("the folder {} holds no .png, .jpg, .jpeg or .npy file", folder.string());
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> expand_folders(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code error;
    const std::vector<fs::path> more = fs::is_directory(path, error) ? files_in(path) : std::vector{path};
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

/// In the input's own rank and element type, so that several files can be joined.
Tensor read_array(const fs::path& path, TensorType type) {
  std::vector<Tensor> given;
  given.push_back(read_npy(path));
  try {
    const int64_t runs = count_runs(given, {type});
    if (type.shape.empty() && runs > 1) type.shape = {1};
    if (!type.shape.empty()) type.shape[0] *= runs;
  } catch (const UserError& error) {
    refuse("{}: {}", escaped(path.string()), error.what());
  }
  return conform(std::move(given[0]), type);
}

Tensor read_samples(const std::vector<fs::path>& files, const TensorType& type, const ImageOptions& image_options) {
  const bool are_pictures = is_image_file(files[0]);
  Tensor samples;
  for (const fs::path& file : files) {
    if (is_image_file(file) != are_pictures) {
      refuse("{} and {} are a picture and an array; give an input only one kind", escaped(files[0].string()),
             escaped(file.string()));
    }
    append_run(samples, are_pictures ? decode_image(read_file(file), type, image_options, escaped(file.string()))
                                     : read_array(file, type));
  }
  if (are_pictures && samples.shape[0] % std::max<int64_t>(type.shape[0], 1) != 0) {
    refuse("input \"{}\" takes pictures in batches of {}, but got {}", printable(type.name), type.shape[0],
           files.size());
  }
  return samples;
}

}  // namespace

InputTensors read_input_tensors(const std::vector<fs::path>& paths, const std::vector<TensorType>& types,
                                const ImageOptions& image_options) {
  // A second array is more likely meant for a second input that the model lacks.
  const bool takes_all = types.size() == 1 && !paths.empty() && std::ranges::all_of(paths, is_image_file);
  if (!takes_all) check_count(paths.size(), types, "input");

  InputTensors inputs;
  for (size_t i = 0; i < types.size(); ++i) {
    const std::vector<fs::path> files = expand_folders(std::span(paths).subspan(i, takes_all ? paths.size() : 1));
    inputs.tensors.push_back(read_samples(files, types[i], image_options));
    if (i == 0 && is_image_file(files[0])) inputs.picture_names.assign(files.begin(), files.end());
  }
  return inputs;
}

}  // namespace systola
