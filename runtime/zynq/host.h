#pragma once

// All that the Zynq driver needs from the system that it runs on. Linux, PYNQ and the tests each provide these.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace systola {

/// The 32-bit registers of the AXI DMA that streams instructions to the core.
class Registers {
 public:
  virtual ~Registers() = default;

  virtual uint32_t read(uint32_t offset_bytes) = 0;
  virtual void write(uint32_t offset_bytes, uint32_t value) = 0;

  /// The frequency that the fabric really gets, if the host knows it. The driver then also reads the record at
  /// SYSTOLA_CLOCK_RECORD_OFFSET, and refuses a clock above the one at which timing closed.
  virtual std::optional<double> clock_mhz() { return std::nullopt; }

  /// Held for a whole run, so that devices which share a core take turns.
  std::mutex& turn() { return turn_; }

 private:
  std::mutex turn_;
};

/// Physically contiguous memory. The fabric does not see the processor's caches.
class DmaBuffer {
 public:
  virtual ~DmaBuffer() = default;

  virtual std::span<uint8_t> bytes() = 0;
  virtual uint64_t physical_address() const = 0;

  /// Lets the fabric see what the processor wrote. It may cover more than the range.
  virtual void flush(size_t offset_bytes, size_t size_bytes) = 0;

  /// Lets the processor see what the fabric wrote. It may cover more than the range, and lose unflushed writes there.
  virtual void invalidate(size_t offset_bytes, size_t size_bytes) = 0;
};

/// A source of buffers, which it must outlive.
class ContiguousMemory {
 public:
  virtual ~ContiguousMemory() = default;

  /// Refuses with the likely cause when there is no room.
  virtual std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) = 0;
};

}  // namespace systola
