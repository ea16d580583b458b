#include "runtime/zynq/xrt_memory.h"

#include <dlfcn.h>

#include "support/error.h"

namespace systola {
namespace {

constexpr uint64_t kCacheable = uint64_t{1} << 24;
/// PYNQ describes the processor's DDR to XRT as its first memory.
constexpr uint32_t kProcessorMemory = 0;
constexpr int kToDevice = 0;
constexpr int kFromDevice = 1;

/// XRT's native C interface. It wraps the xclAllocBO of PYNQ 2.7 and 3.0 and is the xrt::bo of 3.1, so it serves all.
struct Xrt {
  explicit Xrt(const std::filesystem::path& path) : library(dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
    // The library stays loaded: XRT registers exit handlers.
    if (library == nullptr) refuse("cannot load XRT: {}", dlerror());
    bind(open_device, "xrtDeviceOpen");
    bind(close_device, "xrtDeviceClose");
    bind(allocate, "xrtBOAlloc");
    bind(release, "xrtBOFree");
    bind(map, "xrtBOMap");
    bind(address, "xrtBOAddress");
    bind(sync, "xrtBOSync");
  }

  template <typename Function>
  void bind(Function*& target, const char* name) {
    target = reinterpret_cast<Function*>(dlsym(library, name));
    if (target == nullptr) refuse("this XRT has no {}; the driver needs XRT 2.8 or later, as in PYNQ 2.7", name);
  }

  void* library;
  void* (*open_device)(unsigned index) = nullptr;
  int (*close_device)(void* device) = nullptr;
  void* (*allocate)(void* device, size_t size, uint64_t flags, uint32_t memory) = nullptr;
  int (*release)(void* buffer) = nullptr;
  void* (*map)(void* buffer) = nullptr;
  uint64_t (*address)(void* buffer) = nullptr;
  int (*sync)(void* buffer, int direction, size_t size, size_t offset) = nullptr;
};

using Handle = std::unique_ptr<void, int (*)(void*)>;

class XrtBuffer final : public DmaBuffer {
 public:
  XrtBuffer(const Xrt& xrt, Handle handle, size_t size_bytes)
      : xrt_(&xrt), handle_(std::move(handle)), address_(xrt.address(handle_.get())) {
    void* const start = xrt.map(handle_.get());
    // On failure, XRT's versions give an errno or all ones for the address. Neither is the start of a page.
    if (start == nullptr || address_ == 0 || address_ % 4096 != 0) refuse("XRT made a buffer but cannot map it");
    bytes_ = {static_cast<uint8_t*>(start), size_bytes};
  }

  std::span<uint8_t> bytes() override { return bytes_; }
  uint64_t physical_address() const override { return address_; }
  void flush(size_t offset_bytes, size_t size_bytes) override { sync(kToDevice, offset_bytes, size_bytes); }
  void invalidate(size_t offset_bytes, size_t size_bytes) override { sync(kFromDevice, offset_bytes, size_bytes); }

 private:
  void sync(int direction, size_t offset_bytes, size_t size_bytes) {
    if (xrt_->sync(handle_.get(), direction, size_bytes, offset_bytes) != 0) {
      refuse("XRT cannot synchronise the buffer at {:#x} with the caches; the kernel's log may say why", address_);
    }
  }

  const Xrt* xrt_;
  Handle handle_;
  uint64_t address_;
  std::span<uint8_t> bytes_;
};

class XrtMemory final : public ContiguousMemory {
 public:
  explicit XrtMemory(const std::filesystem::path& library)
      : xrt_(library), device_(xrt_.open_device(0), xrt_.close_device) {
    if (!device_)
      refuse(
          "XRT finds no device. Run as root, with the zocl kernel module loaded and in the device tree; on a Kria, "
          "`source /etc/profile.d/pynq_venv.sh` puts it there");
  }

  std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) override {
    Handle handle(xrt_.allocate(device_.get(), size_bytes, kCacheable, kProcessorMemory), xrt_.release);
    if (!handle) {
      refuse(
          "XRT has none to give. Most likely the pool (CmaFree in /proc/meminfo) is used up: end other users of it, or "
          "raise cma= on the kernel's command line");
    }
    return std::make_unique<XrtBuffer>(xrt_, std::move(handle), size_bytes);
  }

 private:
  Xrt xrt_;
  Handle device_;
};

}  // namespace

std::unique_ptr<ContiguousMemory> open_xrt_memory(const std::filesystem::path& library) {
  return std::make_unique<XrtMemory>(library);
}

}  // namespace systola
