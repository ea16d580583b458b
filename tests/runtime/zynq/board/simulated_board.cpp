#include "tests/runtime/zynq/board/simulated_board.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/error.h"

namespace systola {
namespace {

// The register map is spelt out again, from AMD's product guide, so that a slip in the driver's does not cancel out.
enum Register : uint8_t { kDmacr = 0x00, kDmasr = 0x04, kSa = 0x18, kLength = 0x28 };
constexpr uint32_t kDmaDecErr = 0x40;
constexpr uint32_t kDecodedBytes = 1024;
constexpr uint32_t kClockRecord = 0x8000;
constexpr uint32_t kSecondGpioChannel = 8;

constexpr size_t kLineBytes = 32;
constexpr size_t kPageBytes = 4096;

}  // namespace

class SimulatedBoard::CachedBuffer final : public DmaBuffer {
 public:
  CachedBuffer(SimulatedBoard& board, uint64_t address, size_t size_bytes)
      : board_(&board), address_(address), cache_(size_bytes, 0x3C) {}
  CachedBuffer(const CachedBuffer&) = delete;
  CachedBuffer& operator=(const CachedBuffer&) = delete;

  ~CachedBuffer() override {
    const std::scoped_lock lock(board_->mutex_);
    board_->dram_.erase(address_);
    board_->counts_.allocated_bytes -= std::ssize(cache_);
  }

  std::span<uint8_t> bytes() override { return cache_; }
  uint64_t physical_address() const override { return address_; }

  void flush(size_t offset_bytes, size_t size_bytes) override {
    const std::scoped_lock lock(board_->mutex_);
    board_->counts_.flushed_bytes += static_cast<int64_t>(size_bytes);
    if (!board_->settings.ignores_flushes) copy_lines(cache_, board_->dram_.at(address_), offset_bytes, size_bytes);
  }

  void invalidate(size_t offset_bytes, size_t size_bytes) override {
    const std::scoped_lock lock(board_->mutex_);
    if (board_->settings.ignores_invalidations) return;
    copy_lines(board_->dram_.at(address_), cache_, offset_bytes, size_bytes);
  }

 private:
  static void copy_lines(const Bytes& from, Bytes& to, size_t offset_bytes, size_t size_bytes) {
    SYSTOLA_CHECK(offset_bytes + size_bytes <= from.size(), "cache maintenance past the end of a buffer");
    const size_t first = offset_bytes / kLineBytes * kLineBytes;
    const size_t end = std::min(from.size(), round_up(offset_bytes + size_bytes, kLineBytes));
    std::copy_n(from.data() + first, end - first, to.data() + first);
  }

  SimulatedBoard* board_;
  uint64_t address_;
  Bytes cache_;
};

SimulatedBoard::SimulatedBoard(const CoreMaker& make_core, BoardSettings board_settings) : settings(board_settings) {
  load_bitstream(make_core);
}

void SimulatedBoard::load_bitstream(const CoreMaker& make_core) {
  const std::scoped_lock lock(mutex_);
  core_ = make_core(*this);
  dma_ = {};
}

uint32_t SimulatedBoard::read(uint32_t offset_bytes) {
  const std::scoped_lock lock(mutex_);
  if (offset_bytes == kClockRecord && settings.closed_mhz) {
    return (settings.lowest_mhz ? 0x5380'0000 : 0x5300'0000) + std::lround(1e3 * *settings.closed_mhz);
  }
  if (offset_bytes == kClockRecord + kSecondGpioChannel && settings.lowest_mhz) {
    return (settings.is_locked ? 1 << 24 : 0) + std::lround(1e3 * *settings.lowest_mhz);
  }
  SYSTOLA_CHECK(settings.is_locked, "a read of a DMA without a clock hangs the processor");
  switch (offset_bytes % kDecodedBytes) {
    case kDmacr: return dma_.is_running ? 0x10003 : 0x10002;
    case kDmasr: return status();
    case kSa: return dma_.source;
    case kLength: return dma_.length;
    default: bug("read of the DMA's register {:#x}", offset_bytes);
  }
}

void SimulatedBoard::write(uint32_t offset_bytes, uint32_t value) {
  const std::scoped_lock lock(mutex_);
  SYSTOLA_CHECK(settings.is_locked, "a write to a DMA without a clock hangs the processor");
  if (offset_bytes == kDmacr) {
    dma_.is_running = (value & 1) != 0 && dma_.errors == 0;
    if ((value & 4) != 0) dma_ = {};
    return;
  }
  SYSTOLA_CHECK(!dma_.is_busy, "write to the DMA's register {:#x} during a transfer", offset_bytes);
  if (offset_bytes == kSa) {
    dma_.source = value;
    return;
  }
  SYSTOLA_CHECK(offset_bytes == kLength, "write to the DMA's register {:#x}", offset_bytes);
  dma_.length = value & ((1U << settings.dma_length_bits) - 1);
  if (dma_.is_running && dma_.length != 0) start_transfer();
}

uint32_t SimulatedBoard::status() {
  core_->advance();
  if (dma_.is_busy && core_->has_taken_all()) {
    dma_.is_busy = false;
    dma_.is_idle = true;
  }
  return (dma_.is_running ? 0 : 1) | (dma_.is_idle ? 2 : 0) | (settings.has_scatter_gather ? 8 : 0) | dma_.errors;
}

void SimulatedBoard::start_transfer() {
  // There is no realignment engine, and the core has no tkeep.
  SYSTOLA_CHECK(dma_.source % settings.beat_bytes == 0 && dma_.length % settings.beat_bytes == 0,
                "a transfer of {} bytes from {:#x} is not whole beats", dma_.length, dma_.source);
  ++counts_.transfers;
  const std::span<const uint8_t> bytes = find_dram(dma_.source, dma_.length);
  dma_.errors = bytes.empty() ? kDmaDecErr : std::exchange(settings.dma_error, 0);
  dma_.is_idle = false;
  dma_.is_busy = dma_.is_running = dma_.errors == 0;
  if (dma_.is_busy) core_->offer(bytes);
}

std::unique_ptr<DmaBuffer> SimulatedBoard::allocate(size_t size_bytes) {
  const std::scoped_lock lock(mutex_);
  if (counts_.allocated_bytes + size_bytes > settings.pool_bytes) refuse("the pool is used up");
  // An unmapped page after each buffer catches overruns.
  uint64_t address = settings.pool_address;
  if (!dram_.empty())
    address = dram_.rbegin()->first + round_up(dram_.rbegin()->second.size(), kPageBytes) + kPageBytes;
  dram_[address] = Bytes(size_bytes, 0xA5);
  counts_.allocated_bytes += static_cast<int64_t>(size_bytes);
  return std::make_unique<CachedBuffer>(*this, address, size_bytes);
}

BoardCounts SimulatedBoard::counts() {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

bool SimulatedBoard::read(uint32_t address, std::span<uint8_t> bytes) {
  const std::span<const uint8_t> dram = find_dram(address, bytes.size());
  std::ranges::copy(dram, bytes.begin());
  return !dram.empty() && !settings.fails_dram_reads;
}

bool SimulatedBoard::write(uint32_t address, std::span<const uint8_t> bytes) {
  const std::span<uint8_t> dram = find_dram(address, bytes.size());
  if (dram.empty()) {
    ++counts_.stray_writes;
    return false;
  }
  std::ranges::copy(bytes, dram.begin());
  return true;
}

std::span<uint8_t> SimulatedBoard::find_dram(uint64_t address, size_t size_bytes) {
  auto next = dram_.upper_bound(address);
  if (next == dram_.begin()) return {};
  auto& [start, bytes] = *--next;
  if (address + size_bytes > start + bytes.size()) return {};
  return std::span(bytes).subspan(static_cast<size_t>(address - start), size_bytes);
}

}  // namespace systola
