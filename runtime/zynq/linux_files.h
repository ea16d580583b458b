#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace systola {

/// False also if the folder above it cannot be read.
bool is_present(const std::filesystem::path& path);

/// An open device or sysfs file.
class DeviceFile {
 public:
  /// `flags` are open(2)'s. Refuses with the system's reason.
  DeviceFile(std::filesystem::path path, int flags);
  DeviceFile(const DeviceFile&) = delete;
  DeviceFile& operator=(const DeviceFile&) = delete;
  ~DeviceFile();

  /// The first line. sysfs misreports its files' sizes, so `read_file` will not do.
  std::string read_line() const;
  void write_line(const std::string& line) const;

  /// Refuses if the range is claimed through another open file. The claim ends with this one, or with the process.
  void claim(uint64_t offset_bytes, size_t size_bytes) const;

  /// Shared and writable, until this file closes. One mapping a file.
  std::span<uint8_t> map(uint64_t offset_bytes, size_t size_bytes);

 private:
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
  std::span<uint8_t> mapping_;
};

}  // namespace systola
