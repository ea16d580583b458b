#include "runtime/sample_stream.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>

#include "support/error.h"

namespace systola {
namespace {

/// Samples whose values lie in a file without a name.
class SampleStore {
 public:
  SampleStore() : file_(std::tmpfile()) { check(file_ != nullptr); }
  SampleStore(const SampleStore&) = delete;
  SampleStore& operator=(const SampleStore&) = delete;
  ~SampleStore() { std::fclose(file_); }

  void append(const SampleStream::Sample& sample) {
    Entry& entry = entries_.emplace_back(Entry{ftello(file_)});
    for (const Tensor& tensor : sample) {
      entry.blanks.push_back({tensor.element, tensor.shape});
      write_values(tensor.floats);
      write_values(tensor.integers);
    }
  }

  SampleStream::Sample read(size_t index) {
    const std::scoped_lock lock(mutex_);
    check(fseeko(file_, entries_[index].offset, SEEK_SET) == 0);
    SampleStream::Sample sample = entries_[index].blanks;
    for (Tensor& tensor : sample) {
      read_values(tensor.floats);
      read_values(tensor.integers);
    }
    return sample;
  }

 private:
  struct Entry {
    off_t offset = 0;
    SampleStream::Sample blanks;  ///< without their values
  };

  static void check(bool has_worked) {
    if (has_worked) return;
    refuse("cannot keep the samples in a temporary file ({}); make room in {}, or give fewer", std::strerror(errno),
           P_tmpdir);
  }

  template <typename T>
  void write_values(const std::vector<T>& values) {
    const size_t count = values.size();
    check(std::fwrite(&count, sizeof count, 1, file_) == 1);
    check(count == 0 || std::fwrite(values.data(), sizeof(T), count, file_) == count);
  }

  template <typename T>
  void read_values(std::vector<T>& values) {
    size_t count = 0;
    check(std::fread(&count, sizeof count, 1, file_) == 1);
    values.resize(count);
    check(count == 0 || std::fread(values.data(), sizeof(T), count, file_) == count);
  }

  std::FILE* file_;
  std::vector<Entry> entries_;
  std::mutex mutex_;
};

}  // namespace

SampleStream::SampleStream(std::vector<Sample> held) : count_(held.size()) {
  make_ = [shared = std::make_shared<const std::vector<Sample>>(std::move(held))](size_t i) { return shared->at(i); };
}

SampleStream SampleStream::map(std::function<Sample(Sample)> change) const {
  return {count_, [make = make_, change = std::move(change)](size_t index) { return change(make(index)); }};
}

SampleStream SampleStream::stored() const {
  if (empty()) return {};
  const auto file = std::make_shared<SampleStore>();
  for (const Sample& sample : *this) file->append(sample);
  return {count_, [file](size_t index) { return file->read(index); }};
}

}  // namespace systola
