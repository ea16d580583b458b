#include "compiler/onnx/foreign_files.h"

#include <cerrno>
#include <climits>
#include <cstring>
#include <fstream>

#include "compiler/onnx/source.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/shell_word.h"
#include "support/text.h"

namespace systola::onnx_import {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_tensorflow(const fs::path& path, std::string_view kind, std::string_view option) {
  fs::path converted = path.has_filename() ? path : path.parent_path();
  converted.replace_extension(extension_of(path) == ".onnx" ? ".converted.onnx" : ".onnx");
  refuse(
      "{} is {}, not an ONNX model or a frozen graph. Convert it (pip install tf2onnx):\n  python -m tf2onnx.convert "
      "--{} {} --output "
      "{}",
      escaped(path.string()), kind, option, shell_word(escaped(path.string())),
      shell_word(escaped(converted.string())));
}

void refuse_if_tensorflow(std::string_view head, const fs::path& path) {
  const std::string extension = extension_of(path);
  if (head.find("TFL3") == 4 || extension == ".tflite") refuse_tensorflow(path, "a TensorFlow Lite model", "tflite");
  if (head.starts_with("\x89HDF") || extension == ".h5" || extension == ".hdf5" || extension == ".keras") {
    refuse_tensorflow(path, "a Keras model", "keras");
  }
  if (path.filename() == "saved_model.pb") refuse_folder(fs::absolute(path).parent_path());
  if (extension == ".pbtxt") {
    refuse("{} is a TensorFlow graph as text; write it with tf.io.write_graph(..., as_text=False)",
           escaped(path.string()));
  }
}

}  // namespace

std::string read_head(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot read {}: {}", escaped(path.string()), std::strerror(errno));
  std::string head(kHeadBytes, '\0');
  head.resize(file.read(head.data(), kHeadBytes).gcount());
  return head;
}

std::string read_model_head(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse_folder(path);
  if (fs::exists(path, error) && !fs::is_regular_file(path, error))
    refuse("{} is not a regular file", escaped(path.string()));
  std::string head = read_head(path);
  check_model_size(fs::file_size(path, error), escaped(path.string()));
  return head;
}

void check_model_size(uintmax_t size_bytes, const std::string& name) {
  if (size_bytes > INT_MAX) refuse("{} passes protobuf's limit of 2 GiB; save it as ONNX with external data", name);
}

void refuse_if_lfs_pointer(std::string_view head, const std::string& name) {
  if (normalize_text(head).starts_with("version https://git-lfs")) {
    refuse("{} is a Git LFS pointer, not the file itself; run 'git lfs pull' in its repository", name);
  }
}

void refuse_folder(const fs::path& path) {
  if (fs::exists(path / "saved_model.pb")) refuse_tensorflow(path, "a TensorFlow SavedModel", "saved-model");
  refuse("{} is a folder; name the .onnx file in it", escaped(path.string()));
}

void refuse_foreign_file(std::string_view head, const fs::path& path) {
  const std::string name = escaped(path.string());
  if (head.empty()) refuse("{} is empty; export or download the model again", name);
  refuse_if_lfs_pointer(head, name);
  refuse_if_tensorflow(head, path);
  const bool zip = head.starts_with("PK\x03\x04");
  if ((zip && head.find(".pkl") != std::string_view::npos) || extension_of(path).starts_with(".pt")) {
    refuse("{} is a PyTorch file, not an ONNX model; load it in PyTorch and call torch.onnx.export", name);
  }
  if (zip || head.starts_with("\x1f\x8b")) refuse("{} is an archive; unpack it and name the .onnx file in it", name);
  if (trim(head).starts_with('<')) refuse("{} is a web page, not an ONNX model; download the raw file", name);
  refuse(
      "{} is not a whole ONNX model or frozen graph: it is cut short, damaged, of another format or nested more than "
      "{} deep; export "
      "or download it again",
      name, kMaxNesting);
}

}  // namespace systola::onnx_import
