#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace systola {

struct SampleFile {
  std::filesystem::path path;
  bool is_picture = false;
  std::string subfolder;  ///< of the folder that was given, if the file lies in one or below one
};

/// The files themselves, and for a folder its pictures or its arrays, with those of all its subfolders, in the order
/// of their paths. Hidden files do not count; `warnings` gets a sentence for a folder with any other that is left out.
/// Refuses a folder without samples, and pictures among arrays.
std::vector<SampleFile> list_sample_files(const std::vector<std::filesystem::path>& paths,
                                          std::vector<std::string>& warnings);

}  // namespace systola
