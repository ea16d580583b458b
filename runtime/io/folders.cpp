#include "runtime/io/folders.h"

#include <algorithm>
#include <utility>

#include "runtime/image.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

/// A folder's samples are of the first kind that lies nearest its top.
enum class Kind : uint8_t { Picture, Array, Archive, Other };

struct FoundFile {
  fs::path path;
  size_t depth = 0;
  Kind kind = Kind::Other;
};

Kind kind_of(const fs::path& path) {
  if (holds_picture(path)) return Kind::Picture;
  const std::string extension = extension_of(path);
  return extension == ".npy" ? Kind::Array : extension == ".npz" ? Kind::Archive : Kind::Other;
}

[[noreturn]] void refuse_mixture(const fs::path& picture, const fs::path& other) {
  refuse("{} is a picture, and {} is not; give an input either pictures or arrays", escaped(picture.string()),
         escaped(other.string()));
}

/// Follows links, except those back to a folder on the way here.
void walk(const fs::path& folder, std::vector<fs::path> way, std::vector<FoundFile>& found) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (std::ranges::find(way, real) != way.end()) return;
  way.push_back(real);
  const fs::directory_iterator entries(folder, error);
  if (error) refuse("cannot read the folder {}: {}", escaped(folder.string()), error.message());
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory(error)) {
      walk(entry.path(), way, found);
    } else {
      found.push_back({entry.path(), way.size(), kind_of(entry.path())});
    }
  }
}

Kind kind_of_samples(const fs::path& folder, const std::vector<FoundFile>& found) {
  const auto rank = [](const FoundFile& file) { return std::tuple(file.kind == Kind::Other, file.depth, file.kind); };
  const auto first = std::ranges::min_element(found, {}, rank);
  if (first == found.end() || first->kind == Kind::Other) {
    refuse("the folder {} holds no .png, .jpg, .bmp, .webp, .tiff, .npy or .npz file", escaped(folder.string()));
  }
  for (const FoundFile& file : found) {
    const bool is_beside = file.depth == first->depth && file.kind == Kind::Array;
    if (is_beside && first->kind == Kind::Picture) refuse_mixture(first->path, file.path);
  }
  return first->kind;
}

void add_folder(const fs::path& folder, std::vector<SampleFile>& files, std::vector<std::string>& warnings) {
  std::vector<FoundFile> found;
  walk(folder, {}, found);
  std::ranges::sort(found, {}, &FoundFile::path);
  const Kind kind = kind_of_samples(folder, found);
  std::vector<fs::path> skipped;
  for (const FoundFile& file : found) {
    if (file.kind != kind) {
      skipped.push_back(file.path);
      continue;
    }
    const std::string subfolder = file.depth > 1 ? file.path.lexically_relative(folder).begin()->string() : "";
    files.push_back({file.path, kind == Kind::Picture, subfolder});
  }
  if (skipped.empty()) return;
  warnings.push_back(fmt::format("skipped {} in {}, such as {}, since its samples are {}",
                                 counted(std::ssize(skipped), "file"), escaped(folder.string()),
                                 escaped(skipped[0].string()),
                                 kind == Kind::Picture ? "PNG, JPEG, BMP, WebP or TIFF pictures"
                                 : kind == Kind::Array ? ".npy files"
                                                       : ".npz files"));
}

}  // namespace

std::vector<SampleFile> list_sample_files(const std::vector<fs::path>& paths, std::vector<std::string>& warnings) {
  std::vector<SampleFile> files;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path, files, warnings);
    } else if (error) {
      refuse("cannot read {}: {}", escaped(path.string()), error.message());
    } else {
      files.push_back({path, holds_picture(path)});
    }
  }
  const auto picture = std::ranges::find(files, true, &SampleFile::is_picture);
  const auto other = std::ranges::find(files, false, &SampleFile::is_picture);
  if (picture != files.end() && other != files.end()) refuse_mixture(picture->path, other->path);
  return files;
}

}  // namespace systola
