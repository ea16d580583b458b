#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <deque>
#include <system_error>
#include <tuple>
#include <utility>

#include "support/error.h"
#include "support/escape.h"
#include "support/text.h"

namespace systola {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kFileMode = 0666;
constexpr std::string_view kTemporaryPrefix = ".systola-";
constexpr std::string_view kTemporarySuffix = ".partial";

[[noreturn]] void refuse_access(std::string_view verb, const fs::path& path, int error = errno) {
  refuse("cannot {} {}: {}", verb, escaped(path.string()), std::generic_category().message(error));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

/// Holds back Ctrl-C and its kin for the moment that a set of files is half renamed.
class SignalsDeferred {
 public:
  SignalsDeferred() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
  ~SignalsDeferred() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void write_all(int descriptor, std::span<const uint8_t> contents, const fs::path& path) {
  while (!contents.empty()) {
    const ssize_t written = write(descriptor, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) refuse_access("write", path);
    contents = contents.subspan(std::max<ssize_t>(written, 0));
  }
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path temporary_beside(const fs::path& path) {
  static std::atomic<unsigned> made = 0;
  // Containers that share a folder may also share a process's number.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return folder_of(path) / fmt::format("{}{:x}-{:x}-{:x}{}", kTemporaryPrefix, now, getpid(), made++, kTemporarySuffix);
}

/// A writer holds a lock on its temporary file, so one that can be locked was left by a process that was killed.
void remove_abandoned_temporaries(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) continue;
    const Descriptor file(open(entry->path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (flock(file.number(), LOCK_SH | LOCK_NB) == 0) unlink(entry->path().c_str());
  }
}

/// Opens and locks a file beside `path`, or gives -1. A file with no name vanishes with its process, so that even
/// SIGKILL leaves nothing behind. Not every file system has them, and naming one later takes /proc; `temporary` is set
/// if the file has to have a name.
int open_beside(const fs::path& path, mode_t mode, fs::path& temporary) {
  const bool can_be_named = access("/proc/self/fd", X_OK) == 0;
  int descriptor = can_be_named ? open(folder_of(path).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
  if (descriptor >= 0) flock(descriptor, LOCK_EX);
  while (descriptor < 0) {
    temporary = temporary_beside(path);
    descriptor = open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0) break;
    flock(descriptor, LOCK_EX);
    // Until it was locked, another process could take it for abandoned.
    if (access(temporary.c_str(), F_OK) != 0 && errno == ENOENT) close(std::exchange(descriptor, -1));
  }
  return descriptor;
}

/// As far as this user and the file system allow. Only root may give a file away, but a member may set its group.
void copy_permissions(const struct stat& from, int descriptor) {
  if (fchown(descriptor, from.st_uid, from.st_gid) != 0) std::ignore = fchown(descriptor, -1, from.st_gid);
  fchmod(descriptor, from.st_mode & ACCESSPERMS);
}

/// Calls `work` in a child that a signal to this process or its group does not reach, and waits for it. Other threads
/// may hold locks, so `work` makes only system calls. Does nothing if there can be no child.
template <typename Work>
void try_in_own_session(Work work) {
  // fork would run the handlers of libraries, such as the BLAS under NumPy.
  const auto child = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (child == 0) {
    setsid();
    work();
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
}

/// Standard output or error, if that is what `path` leads to, as /dev/stdout does; otherwise -1.
int standard_stream_at(const fs::path& path) {
  struct stat named {};
  if (stat(path.c_str(), &named) != 0) return -1;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream {};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == named.st_dev && stream.st_ino == named.st_ino) {
      return descriptor;
    }
  }
  return -1;
}

}  // namespace

Bytes read_file(const fs::path& path, int64_t limit_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) refuse_access("read", path);
  if (S_ISDIR(status.st_mode)) refuse("cannot read {}: it is a folder; name a file", escaped(path.string()));
  const auto check_size = [&](int64_t size) {
    if (size <= limit_bytes) return;
    refuse("{} is longer than the {} bytes that such a file may have", escaped(path.string()),
           with_commas(limit_bytes));
  };
  check_size(status.st_size);

  // A pipe has no size, so read to the end, with one byte spare to see it.
  Bytes bytes(status.st_size + 1);
  size_t size = 0;
  while (const ssize_t got = read(file.number(), bytes.data() + size, bytes.size() - size)) {
    if (got < 0 && errno != EINTR) refuse_access("read", path);
    size += std::max<ssize_t>(got, 0);
    check_size(static_cast<int64_t>(size));
    if (size == bytes.size()) bytes.resize(size + size / 2 + 4096);
  }
  bytes.resize(size);
  return bytes;
}

std::string read_text_file(const fs::path& path, int64_t limit_bytes) {
  return normalize_text(text_of(read_file(path, limit_bytes)));
}

std::span<const uint8_t> bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

std::string_view text_of(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string extension_of(const fs::path& path) { return to_lower(path.extension().string()); }

FileSet::~FileSet() {
  for (const Staged& file : staged_) {
    if (file.descriptor >= 0) close(file.descriptor);
    if (!file.temporary.empty()) unlink(file.temporary.c_str());
  }
  for (; !made_folders_.empty(); made_folders_.pop_back()) rmdir(made_folders_.back().c_str());
}

void FileSet::make_folders(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (fs::exists(folder, error)) refuse("cannot write into {}: it is a file; name a folder", escaped(folder.string()));
  if (folder.has_relative_path() && folder.has_parent_path()) make_folders(folder.parent_path());
  if (fs::create_directory(folder, error)) made_folders_.push_back(folder);
  if (error) refuse_access("make the folder", folder, error.value());
}

void FileSet::add(const fs::path& path, std::span<const uint8_t> contents) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::none) refuse_access("write", path, error.value());
  if (fs::is_directory(status)) refuse("cannot write {}: it is a folder; name a file", escaped(path.string()));
  if (const int stream = standard_stream_at(path); stream >= 0) {
    // The shell may have sent it to a file, whose other contents must stay.
    std::fflush(stdout);
    write_all(stream, contents, path);
    return;
  }
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // Renaming would replace a device or a pipe.
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.number() < 0) refuse_access("write", path);
    write_all(stream.number(), contents, path);
    return;
  }

  Staged& file = staged_.emplace_back(Staged{fs::exists(status) ? fs::canonical(path) : path});
  make_folders(folder_of(file.path));
  if (staged_.size() == 1 || folder_of(staged_.end()[-2].path) != folder_of(file.path)) {
    remove_abandoned_temporaries(folder_of(file.path));
  }
  struct stat replaced {};
  const bool replaces = stat(file.path.c_str(), &replaced) == 0;
  file.descriptor = open_beside(file.path, replaces ? replaced.st_mode & S_IRWXU : kFileMode, file.temporary);
  if (file.descriptor < 0) refuse_access("write", path);
  if (replaces) copy_permissions(replaced, file.descriptor);
  write_all(file.descriptor, contents, path);
}

void FileSet::add(const fs::path& path, std::string_view contents) { add(path, bytes_of(contents)); }

void FileSet::commit() {
  const SignalsDeferred deferred;
  // A rename over a large file takes milliseconds, to flush the new one and free the old. With the first done early
  // and the second put off, the set is mixed for only a few system calls.
  std::deque<Descriptor> replaced;
  for (const Staged& file : staged_) {
    if (replaced.emplace_back(open(file.path.c_str(), O_PATH | O_CLOEXEC)).number() < 0) continue;
    sync_file_range(file.descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  // Whatever can still run out of space comes before the first rename.
  for (Staged& file : staged_) {
    if (file.temporary.empty()) {
      file.temporary = temporary_beside(file.path);
      const std::string unnamed = fmt::format("/proc/self/fd/{}", file.descriptor);
      if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, file.temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) {
        refuse_access("write", file.path);
      }
    }
    // Closing reports the errors of a network file system. Closing a copy keeps the lock.
    if (close(fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0)) != 0) refuse_access("write", file.path);
  }
  // No system call renames several files, and SIGKILL cannot be deferred. So a child renames them, and finishes even
  // if this process dies. What the child leaves is renamed here, where a failure can be reported.
  const auto give_name = [](const Staged& file) { return rename(file.temporary.c_str(), file.path.c_str()) == 0; };
  auto next = staged_.begin();
  if (staged_.size() > 1) {
    try_in_own_session([&] { return std::ranges::all_of(staged_, give_name); });
    while (next != staged_.end() && access(next->temporary.c_str(), F_OK) != 0) ++next;
  }
  for (; next != staged_.end(); ++next) {
    if (!give_name(*next)) refuse_access("write", next->path);
  }
  for (const Staged& file : staged_) close(file.descriptor);
  staged_.clear();
  made_folders_.clear();
}

void write_file(const fs::path& path, std::span<const uint8_t> contents) {
  FileSet files;
  files.add(path, contents);
  files.commit();
}

void write_file(const fs::path& path, std::string_view contents) { write_file(path, bytes_of(contents)); }

}  // namespace systola
