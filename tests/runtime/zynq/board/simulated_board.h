#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/zynq/host.h"
#include "sim/bus_memory.h"
#include "support/integers.h"

namespace systola {

/// What the DMA's stream leads to.
class BoardCore {
 public:
  virtual ~BoardCore() = default;

  virtual void offer(std::span<const uint8_t> bytes) = 0;
  virtual bool has_taken_all() const = 0;
  /// Lets some time pass.
  virtual void advance() = 0;
};

using CoreMaker = std::function<std::unique_ptr<BoardCore>(BusMemory&)>;

/// How the board is built, and what is wrong with it.
struct BoardSettings {
  int dma_length_bits = 26;
  size_t beat_bytes = 8;
  bool has_scatter_gather = false;
  uint64_t pool_address = 0x1684'3000;  ///< on a page, but not where a bank may start
  size_t pool_bytes = size_t{128} << 20;
  uint32_t dma_error = 0;         ///< status bits that the next transfer ends with
  bool fails_dram_reads = false;  ///< the core's
  bool ignores_flushes = false;
  bool ignores_invalidations = false;
  std::optional<double> clock_mhz;   ///< as the host reads it
  std::optional<double> closed_mhz;  ///< in the bitstream's record, if it has one
  std::optional<double> lowest_mhz;  ///< likewise, if an MMCM clocks the DMA
  bool is_locked = true;             ///< that MMCM
};

struct BoardCounts {
  int64_t transfers = 0;
  int64_t flushed_bytes = 0;
  int64_t allocated_bytes = 0;
  int64_t stray_writes = 0;  ///< by the core, outside every buffer
};

/// A Zynq as its driver sees it: an AXI DMA's registers, and buffers behind a cache that never writes back or refills
/// by itself, so that a missing flush or invalidation always shows. Time passes when the DMA's status is read.
/// What real hardware would punish with undefined behaviour is an InternalError.
class SimulatedBoard final : public Registers, public ContiguousMemory, private BusMemory {
 public:
  explicit SimulatedBoard(const CoreMaker& make_core, BoardSettings board_settings = {});

  /// Replaces the core and resets the DMA.
  void load_bitstream(const CoreMaker& make_core);

  uint32_t read(uint32_t offset_bytes) override;
  void write(uint32_t offset_bytes, uint32_t value) override;
  std::optional<double> clock_mhz() override { return settings.clock_mhz; }
  std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) override;

  BoardCounts counts();

  BoardSettings settings;

 private:
  class CachedBuffer;

  struct Dma {
    bool is_running = false;
    bool is_busy = false;
    bool is_idle = false;
    uint32_t errors = 0;
    uint32_t source = 0;
    uint32_t length = 0;
  };

  bool read(uint32_t address, std::span<uint8_t> bytes) override;
  bool write(uint32_t address, std::span<const uint8_t> bytes) override;
  std::span<uint8_t> find_dram(uint64_t address, size_t size_bytes);
  uint32_t status();
  void start_transfer();

  std::mutex mutex_;
  std::map<uint64_t, Bytes> dram_;  ///< of each buffer, by its address
  Dma dma_;
  BoardCounts counts_;
  std::unique_ptr<BoardCore> core_;
};

}  // namespace systola
