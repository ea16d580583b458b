#include "runtime/zynq/udmabuf_memory.h"

#include <fcntl.h>

#include <map>

#include "runtime/zynq/linux_files.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/text.h"

namespace systola {
namespace {

constexpr size_t kPageBytes = 4096;
/// A synchronisation command keeps its direction in the low four bits of the size.
constexpr size_t kSyncUnitBytes = 16;
constexpr uint64_t kToDevice = 1;
constexpr uint64_t kFromDevice = 2;

uint64_t read_number(const std::filesystem::path& path) {
  const std::string text = DeviceFile(path, O_RDONLY).read_line();
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number <= 0) refuse("{} holds \"{}\", not a positive number", path.string(), printable(text));
  return *number;
}

/// One write says it all, so that threads need no lock: the offset, then the size, the direction and "go".
void synchronise(const DeviceFile& file, uint64_t direction, size_t offset_bytes, size_t size_bytes) {
  const uint64_t first = offset_bytes / kSyncUnitBytes * kSyncUnitBytes;
  const uint64_t end = round_up(offset_bytes + size_bytes, kSyncUnitBytes);
  file.write_line(fmt::format("{:#018x}", first << 32 | (end - first) | direction << 2 | 1));
}

class UdmabufMemory final : public ContiguousMemory {
 public:
  UdmabufMemory(const std::filesystem::path& device, const std::filesystem::path& attributes)
      : name_(device.string()),
        address_(read_number(attributes / "phys_addr")),
        for_device_(attributes / "sync_for_device", O_WRONLY),
        for_cpu_(attributes / "sync_for_cpu", O_WRONLY),
        device_(device, O_RDWR) {
    const auto size_bytes = static_cast<size_t>(read_number(attributes / "size"));
    device_.claim(0, size_bytes);
    bytes_ = device_.map(0, size_bytes);
  }

  std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) override {
    const size_t size = round_up(size_bytes, kPageBytes);
    const std::scoped_lock lock(mutex_);
    size_t start = 0;
    for (const auto& [taken_start, taken_end] : taken_) {
      if (taken_start - start >= size) break;
      start = taken_end;
    }
    if (bytes_.size() - start < size) {
      refuse("{} holds {} bytes, of which {} are free at its end. Load u-dma-buf with a larger size", name_,
             with_commas(static_cast<int64_t>(bytes_.size())),
             with_commas(static_cast<int64_t>(bytes_.size() - start)));
    }
    taken_[start] = start + size;
    return std::make_unique<Part>(*this, start, size);
  }

 private:
  class Part final : public DmaBuffer {
   public:
    Part(UdmabufMemory& whole, size_t start, size_t size) : whole_(&whole), start_(start), size_(size) {}
    Part(const Part&) = delete;
    Part& operator=(const Part&) = delete;
    ~Part() override {
      const std::scoped_lock lock(whole_->mutex_);
      whole_->taken_.erase(start_);
    }

    std::span<uint8_t> bytes() override { return whole_->bytes_.subspan(start_, size_); }
    uint64_t physical_address() const override { return whole_->address_ + start_; }
    void flush(size_t offset_bytes, size_t size_bytes) override {
      synchronise(whole_->for_device_, kToDevice, start_ + offset_bytes, size_bytes);
    }
    void invalidate(size_t offset_bytes, size_t size_bytes) override {
      synchronise(whole_->for_cpu_, kFromDevice, start_ + offset_bytes, size_bytes);
    }

   private:
    UdmabufMemory* whole_;
    size_t start_;
    size_t size_;
  };

  std::string name_;
  uint64_t address_;
  DeviceFile for_device_;
  DeviceFile for_cpu_;
  DeviceFile device_;
  std::span<uint8_t> bytes_;
  std::mutex mutex_;
  std::map<size_t, size_t> taken_;  ///< from start to end
};

}  // namespace

std::unique_ptr<ContiguousMemory> open_udmabuf_memory(const std::filesystem::path& device,
                                                      const std::filesystem::path& attributes) {
  return std::make_unique<UdmabufMemory>(device, attributes);
}

}  // namespace systola
