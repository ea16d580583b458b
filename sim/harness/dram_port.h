#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>

#include "arch/target.h"
#include "sim/bus_memory.h"
#include "sim/harness/channel.h"
#include "sim/harness/shared_bandwidth.h"

namespace systola {

/// The AXI slave at one of the core's DRAM ports.
///
/// It moves up to one beat a cycle in each direction, as the shared bandwidth allows. Read data starts the read latency
/// after its address; a write lands, and is answered, the write latency after its last beat.
class DramPort {
 public:
  /// `prefix` is such as "m_axi_dram0_".
  DramPort(const VerilatedCore& core, const std::string& prefix, BusMemory& memory, const MemorySystem& system,
           SharedBandwidth& bandwidth, Stalls stalls);

  /// Sets the core's inputs for this cycle.
  void drive(int64_t cycle);

  /// Takes the beats that move in this cycle, and returns whether any did.
  bool sample(int64_t cycle);

  void reset();

  /// Read and written since the last call, in whole beats.
  int64_t take_moved_bytes() { return std::exchange(moved_bytes_, 0); }

 private:
  struct AddressPins {
    AddressPins(const VerilatedCore& core, const std::string& prefix);

    std::string name;
    Pin id, address, length, size, burst;
  };

  struct Burst {
    uint32_t address = 0;
    int id = 0;
    int beats = 0;
    int64_t due = 0;
    int beats_done = 0;
    Bytes data;
    Bytes flags;  ///< a read's response for each beat fetched, or a write's strobe for each byte
    bool failed = false;
  };

  Burst accept(const AddressPins& pins) const;
  int64_t random_delay();
  int cost_of_beat(int number, bool is_last) const;
  bool has_read_beat(int64_t cycle);
  void fetch(Burst& read, int beats);
  void present(Burst& read);
  void take_write_beat(int64_t cycle);
  void pair_write(int64_t cycle);
  void land(Burst& write);

  const VerilatedCore& core_;
  BusMemory& memory_;
  MemorySystem system_;
  SharedBandwidth& bandwidth_;
  Stalls stalls_;
  Receiver ar_, aw_, w_;
  Sender r_, b_;
  AddressPins ar_pins_, aw_pins_;
  Pin rid_, rdata_, rresp_, rlast_, wdata_, wstrb_, wlast_, bid_, bresp_;
  uint32_t beat_bytes_;

  int64_t moved_bytes_ = 0;
  Turn read_turn_;
  int64_t written_at_ = -1;  ///< when the latest write beat leaves the port for DRAM

  std::deque<Burst> reads_;
  // AXI lets a write's data come before or after its address.
  std::deque<Burst> write_addresses_;
  std::deque<Burst> write_data_;
  Burst open_write_;
  std::deque<Burst> writes_in_flight_;
  std::deque<Burst> responses_;
};

}  // namespace systola
