#include "runtime/io/npz.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "runtime/io/npy.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr uint64_t kLargestArrayBytes = uint64_t{1} << 32;

class Archive {
 public:
  explicit Archive(const std::filesystem::path& path)
      : origin_(escaped(path.string())), file_(unzOpen64(path.c_str()), unzClose) {
    if (file_) return;
    read_file(path);  // which tells of a file that is missing
    refuse("{} is truncated, or is not a .npz archive; write it with numpy.savez", origin_);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    int status = unzGoToFirstFile(file_.get());
    for (; status == UNZ_OK; status = unzGoToNextFile(file_.get())) {
      std::array<char, 4096> buffer{};
      check(unzGetCurrentFileInfo64(file_.get(), nullptr, buffer.data(), buffer.size() - 1, nullptr, 0, nullptr, 0));
      const std::string_view name = buffer.data();
      if (name.ends_with(kSuffix)) names.emplace_back(name.substr(0, name.size() - kSuffix.size()));
    }
    if (names.empty()) refuse("{} holds no array; write it with numpy.savez", origin_);
    if (status != UNZ_END_OF_LIST_OF_FILE) check(status);
    return names;
  }

  Bytes contents(const std::string& name) const {
    check(unzLocateFile(file_.get(), (name + std::string(kSuffix)).c_str(), 1));
    check(unzOpenCurrentFile(file_.get()));
    Bytes bytes;
    std::array<uint8_t, 1 << 16> block{};
    while (const int count = unzReadCurrentFile(file_.get(), block.data(), block.size())) {
      check(std::min(count, UNZ_OK));
      if (uint64_t{bytes.size()} + count > kLargestArrayBytes) refuse("{} is over 4 GB; split it", origin_of(name));
      bytes.insert(bytes.end(), block.begin(), block.begin() + count);
    }
    check(unzCloseCurrentFile(file_.get()));  // which compares the checksum
    return bytes;
  }

  std::string origin_of(const std::string& name) const { return fmt::format("\"{}\" of {}", printable(name), origin_); }

 private:
  void check(int status) const {
    if (status != UNZ_OK) refuse("{} is damaged; copy or save it again", origin_);
  }

  std::string origin_;
  std::unique_ptr<void, decltype(&unzClose)> file_;
};

}  // namespace

std::vector<std::string> npz_names(const std::filesystem::path& path) { return Archive(path).names(); }

Tensor read_npz(const std::filesystem::path& path, const std::vector<std::string>& names,
                const std::function<bool(const Tensor&)>& suits) {
  const Archive archive(path);
  const std::vector<std::string> held = archive.names();
  const auto named = std::ranges::find_first_of(names, held);
  if (named != names.end() || held.size() == 1) {
    const std::string& name = named != names.end() ? *named : held[0];
    return parse_npy(archive.contents(name), archive.origin_of(name));
  }

  std::vector<Tensor> suitable;
  std::vector<std::string> listed;
  for (const std::string& name : held) {
    const Bytes bytes = archive.contents(name);
    listed.push_back(fmt::format("\"{}\"", printable(name)));
    if (!holds_numbers(bytes, archive.origin_of(name))) continue;
    Tensor array = parse_npy(bytes, archive.origin_of(name));
    listed.back() += " " + to_string(array.shape);
    if (suits(array)) suitable.push_back(std::move(array));
  }
  if (suitable.size() == 1) return std::move(suitable[0]);
  refuse("{} holds {}, and {} of them would do for \"{}\"; save the one that is meant under that name, in its shape",
         escaped(path.string()), join(listed, ", "), suitable.empty() ? "none" : "several", printable(names.at(0)));
}

}  // namespace systola
