#include "runtime/zynq/linux_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "support/error.h"

namespace systola {

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

DeviceFile::DeviceFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC)) {
  if (descriptor_ < 0) fail("open");
}

DeviceFile::~DeviceFile() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  close(descriptor_);
}

std::string DeviceFile::read_line() const {
  std::array<char, 256> bytes{};
  const ssize_t size = pread(descriptor_, bytes.data(), bytes.size(), 0);
  if (size < 0) fail("read");
  const std::string text(bytes.data(), size);
  return text.substr(0, text.find('\n'));
}

void DeviceFile::write_line(const std::string& line) const {
  const std::string text = line + '\n';
  if (write(descriptor_, text.data(), text.size()) < 0) fail("write");
}

// The 64-bit calls matter on Zynq-7000, whose plain file offsets end at 2 GiB.
void DeviceFile::claim(uint64_t offset_bytes, size_t size_bytes) const {
  struct flock64 range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off64_t>(offset_bytes);
  range.l_len = static_cast<off64_t>(size_bytes);
  if (fcntl64(descriptor_, F_OFD_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES)) {
    refuse("the accelerator is in use: another program holds {} at {:#x}. Wait for it to end", path_.string(),
           offset_bytes);
  }
}

std::span<uint8_t> DeviceFile::map(uint64_t offset_bytes, size_t size_bytes) {
  void* const start =
      mmap64(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off64_t>(offset_bytes));
  if (start == MAP_FAILED) fail("map");
  mapping_ = {static_cast<uint8_t*>(start), size_bytes};
  return mapping_;
}

void DeviceFile::fail(const char* action) const {
  const int cause = errno;
  refuse("cannot {} {}: {}{}", action, path_.string(), std::generic_category().message(cause),
         cause == EACCES || cause == EPERM ? ". The driver needs root" : "");
}

}  // namespace systola
