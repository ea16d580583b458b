#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/integers.h"

namespace systola {

/// Refuses a file that is missing, unreadable, a folder, or longer than `limit_bytes`.
Bytes read_file(const std::filesystem::path& path, int64_t limit_bytes = int64_t{1} << 32);

/// The same for text, as UTF-8 with "\n" line ends, whatever byte-order mark and line ends it was saved with.
std::string read_text_file(const std::filesystem::path& path, int64_t limit_bytes = int64_t{1} << 32);

/// The same memory, seen the other way.
std::span<const uint8_t> bytes_of(std::string_view text);
std::string_view text_of(std::span<const uint8_t> bytes);

/// Such as ".npy", in lower case.
std::string extension_of(const std::filesystem::path& path);

/// Files that appear together or not at all. Until `commit`, earlier files of the same names stay as they were,
/// whether the disk fills, an exception passes or the process is killed.
class FileSet {
 public:
  FileSet() = default;
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;
  ~FileSet();

  /// Writes the contents to disk, not yet under `path`. Makes missing folders.
  void add(const std::filesystem::path& path, std::span<const uint8_t> contents);
  void add(const std::filesystem::path& path, std::string_view contents);

  /// Gives the files their names, in the order they were added.
  void commit();

 private:
  struct Staged {
    std::filesystem::path path;
    std::filesystem::path temporary;
    int descriptor = -1;
  };

  void make_folders(const std::filesystem::path& folder);

  std::vector<Staged> staged_;
  std::vector<std::filesystem::path> made_folders_;
};

/// A FileSet of one file.
void write_file(const std::filesystem::path& path, std::span<const uint8_t> contents);
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace systola
