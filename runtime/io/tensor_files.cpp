#include "runtime/tensor_files.h"

#include <utility>

#include "runtime/batch.h"
#include "runtime/input_files.h"

namespace systola {

InputTensors read_input_tensors(const std::vector<std::filesystem::path>& paths, const std::vector<TensorType>& types,
                                const ImageOptions& image_options) {
  const InputFiles files(paths, types, image_options);
  InputTensors inputs{std::vector<Tensor>(types.size()), files.picture_names(), files.warnings()};
  for (std::vector<Tensor> run : files.runs()) {
    for (size_t i = 0; i < run.size(); ++i) append_run(inputs.tensors[i], std::move(run[i]));
  }
  return inputs;
}

}  // namespace systola
