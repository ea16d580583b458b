#include "sim/harness/verilator/build_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_folder(const fs::path& folder) {
  refuse("cannot keep simulators in {}. Set SYSTOLA_CACHE_DIR to a folder that you can write to",
         escaped(folder.string()));
}

fs::path from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool make_writable(const fs::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  return !error && access(folder.c_str(), W_OK | X_OK) == 0;
}

/// The cache holds code that we load, so in a shared place nobody else may have a hand in it.
bool make_private(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == getuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Held until it goes out of scope or its process ends.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (descriptor_ < 0) refuse_folder(folder);
    while (flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_;
};

/// Written last. It holds the whole recipe, so a clash of hashes cannot pass off other RTL, and the product's hash, so
/// damage is noticed before the loader trips over it.
std::string receipt_for(const fs::path& product, const std::string& recipe) {
  const Bytes bytes = read_file(product);
  return fmt::format("{:x}\n{}", std::hash<std::string>()({bytes.begin(), bytes.end()}), recipe);
}

bool is_built(const fs::path& product, const fs::path& receipt, const std::string& recipe) {
  if (!exists(product) || !exists(receipt)) return false;
  const Bytes found = read_file(receipt);
  return std::string(found.begin(), found.end()) == receipt_for(product, recipe);
}

}  // namespace

fs::path cache_folder() {
  if (const fs::path chosen = from_environment("SYSTOLA_CACHE_DIR"); !chosen.empty()) {
    if (!make_writable(chosen)) refuse_folder(chosen);
    return absolute(chosen);
  }
  for (const fs::path& base : {from_environment("XDG_CACHE_HOME"), from_environment("HOME") / ".cache"}) {
    if (base.is_absolute() && make_writable(base / "systola")) return base / "systola";
  }
  const fs::path last_resort = fs::temp_directory_path() / fmt::format("systola-{}", getuid());
  if (!make_private(last_resort)) refuse_folder(last_resort);
  return absolute(last_resort);
}

fs::path cached_build(const std::string& name, const std::string& recipe,
                      const std::function<void(const fs::path&)>& build) {
  const fs::path entry = cache_folder() / fmt::format("{:016x}", std::hash<std::string>()(recipe));
  if (!make_writable(entry)) refuse_folder(entry);
  const FolderLock lock(entry);
  fs::path product = entry / name;
  if (is_built(product, entry / "receipt", recipe)) return product;

  // The compilers of a killed process may live on, so each process has a folder of its own.
  std::error_code ignored;
  remove_all(entry / "work", ignored);
  const fs::path work = entry / "work" / std::to_string(getpid());
  if (!make_writable(work)) refuse_folder(work);
  build(work);
  rename(work / name, product);
  write_file(entry / "receipt", receipt_for(product, recipe));
  remove_all(entry / "work", ignored);
  return product;
}

}  // namespace systola
