// Stands in for libxrt_coreutil.so, with the C signatures that XRT 2.8 to 2.23 declare. Each buffer has a second copy
// that plays the DRAM behind the cache.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace {

struct BufferObject {
  std::vector<uint8_t> cache;
  std::vector<uint8_t> dram;
};

constexpr size_t kPoolBytes = 1 << 20;
constexpr uint64_t kCacheableFlag = 1U << 24;

BufferObject& object(void* handle) { return *static_cast<BufferObject*>(handle); }

}  // namespace

extern "C" {

void* xrtDeviceOpen(unsigned int index) { return index == 0 ? new char : nullptr; }

int xrtDeviceClose(void* device) {
  delete static_cast<char*>(device);
  return 0;
}

void* xrtBOAlloc(void* device, size_t size, uint64_t flags, uint32_t group) {
  if (device == nullptr || size > kPoolBytes || flags != kCacheableFlag || group != 0) return nullptr;
  return new BufferObject{std::vector<uint8_t>(size), std::vector<uint8_t>(size)};
}

int xrtBOFree(void* handle) {
  delete &object(handle);
  return 0;
}

void* xrtBOMap(void* handle) { return object(handle).cache.data(); }

uint64_t xrtBOAddress(void* /*handle*/) { return 0x7840'0000; }

int xrtBOSync(void* handle, int direction, size_t size, size_t offset) {
  auto& [cache, dram] = object(handle);
  if (offset + size > cache.size()) return -1;
  std::copy_n((direction == 0 ? cache : dram).data() + offset, size, (direction == 0 ? dram : cache).data() + offset);
  return 0;
}
}
