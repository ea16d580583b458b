#include "support/files.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <iterator>
#include <utility>

#include "support/checksum.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace {

std::function<void()> before_next_rename;

}  // namespace

extern "C" int __real_rename(const char* from, const char* to);

/// The linker sends calls of `rename` here, so that a test can strike while a temporary file has a name.
extern "C" int __wrap_rename(const char* from, const char* to) {
  if (before_next_rename) std::exchange(before_next_rename, nullptr)();
  return __real_rename(from, to);
}

namespace systola {
namespace {

namespace fs = std::filesystem;

int64_t count_files(const ScratchFolder& folder) { return std::distance(fs::directory_iterator(folder.path()), {}); }

TEST(Files, OverwritingKeepsThePermissions) {
  const ScratchFolder folder;
  const mode_t mask = umask(022);
  write_file(folder / "a", "old");
  EXPECT_EQ(fs::status(folder / "a").permissions(), fs::perms{0644});
  for (const fs::perms mode : {fs::perms{0600}, fs::perms{0666}, fs::perms{0450}}) {
    fs::permissions(folder / "a", mode);
    write_file(folder / "a", "new");
    EXPECT_EQ(fs::status(folder / "a").permissions(), mode);
  }
  umask(mask);
}

TEST(Files, WritingRemovesWhatAKilledWriterLeft) {
  const ScratchFolder folder;
  write_file(folder / "download.partial", "not ours");
  const pid_t writer = fork();
  if (writer == 0) {
    before_next_rename = [] { std::raise(SIGKILL); };
    write_file(folder / "a", "lost");
    _exit(0);
  }
  waitpid(writer, nullptr, 0);
  ASSERT_EQ(count_files(folder), 2);
  ASSERT_FALSE(fs::exists(folder / "a"));

  write_file(folder / "b", "new");
  EXPECT_EQ(count_files(folder), 2);
  EXPECT_EQ(read_text_file(folder / "download.partial"), "not ours");
}

TEST(Files, WritingSparesAWriterThatIsStillAtWork) {
  const ScratchFolder folder;
  before_next_rename = [&] { write_file(folder / "b", "second"); };
  write_file(folder / "a", "first");
  EXPECT_EQ(read_text_file(folder / "a"), "first");
  EXPECT_EQ(read_text_file(folder / "b"), "second");
}

TEST(Files, RefusalsSpellOutAPath) { EXPECT_REFUSAL(read_file("no\nsuch\x1b[2J"), "cannot read no%0Asuch%1B[2J"); }

TEST(Checksum, IsTheStandardCrc32) {
  EXPECT_EQ(crc32_of(bytes_of("123456789")), 0xcbf43926);
  EXPECT_EQ(crc32_of(bytes_of(" brown fox jumps over the lazy dog"), crc32_of(bytes_of("The quick"))), 0x414fa339);
  EXPECT_EQ(crc32_of({}, 7), 7);
}

}  // namespace
}  // namespace systola
