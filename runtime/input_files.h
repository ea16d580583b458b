#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/frame.h"
#include "runtime/io/folders.h"
#include "runtime/sample_stream.h"

namespace systola {

/// The files that hold a model's inputs. Arrays are read at once, and each picture only when its run is asked for.
class InputFiles {
 public:
  /// Takes one path for each input: a .npy or .npz file, a picture, or a folder of them. A model with one input takes
  /// any number of pictures and folders, and one .npz file may hold all of a model's inputs under their names.
  InputFiles(const std::vector<std::filesystem::path>& paths, const std::vector<TensorType>& types,
             const ImageOptions& image_options);

  /// Each has exactly the shapes and element types of the inputs. The stream may outlive this.
  SampleStream runs() const;

  /// The file of each sample of the first input. A run takes as many samples as that input's first axis is long.
  const std::vector<SampleFile>& samples() const;

  /// The paths of the samples, if they are pictures.
  std::vector<std::string> picture_names() const;

  /// Of a sample that is a picture, once its run has been read.
  Framing framing(size_t sample) const;

  /// Every file that is read, of any input.
  const std::vector<std::filesystem::path>& files() const;

  /// A sentence for each folder with files that are left out.
  const std::vector<std::string>& warnings() const;

 private:
  struct Contents;

  std::shared_ptr<Contents> contents_;
};

}  // namespace systola
