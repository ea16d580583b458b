#pragma once

#include <algorithm>
#include <cstdint>

#include "arch/number_format.h"
#include "support/integers.h"

namespace systola {

enum class Memory : uint8_t { Local, Accumulator, Dram0, Dram1 };

/// The machine that a .tarch describes. Depths count vectors of `array_size` scalars. The defaults are pynqz1's.
struct Architecture {
  DataType data_type = DataType::Fp16Bp8;
  int array_size = 8;
  int64_t dram0_depth = 1 << 20;
  int64_t dram1_depth = 1 << 20;
  int local_depth = 8192;
  int accumulator_depth = 2048;
  int simd_registers_depth = 1;
  int stride0_depth = 8;
  int stride1_depth = 8;
  int number_of_threads = 1;
  int thread_queue_depth = 8;
  /// The width of an extended architecture's accumulators; 0 on a stock one, whose .tarch lacks the key.
  int accumulator_bits = 0;
  /// Only for the 8-bit core: the AXI ports that its moves share, and whether its DSPs are DSP48E1 or DSP48E2.
  int dram_ports = 1;
  int dsp_generation = 2;

  bool operator==(const Architecture&) const = default;

  bool is_extended() const { return accumulator_bits != 0; }
  const NumberFormat& format() const { return format_of(data_type); }
  int vector_bytes() const { return array_size * format().stored_bytes; }

  int64_t depth(Memory memory) const {
    switch (memory) {
      case Memory::Local: return local_depth;
      case Memory::Accumulator: return accumulator_depth;
      case Memory::Dram0: return dram0_depth;
      default: return dram1_depth;
    }
  }

  /// Banks are contiguous ranges with one read and one write port each. Their depth is a power of two, so that the
  /// top address bits pick one, and at least 512, so that they fill block RAMs; the last may be shorter.
  int local_bank_depth() const { return bank_depth(local_depth, 8); }
  int accumulator_bank_depth() const { return bank_depth(accumulator_depth, 4); }

 private:
  static int bank_depth(int depth, int most_banks) {
    return std::max(512, 1 << ceil_log2(ceil_div(depth, most_banks)));
  }
};

/// Whose hardware costs to schedule for. A stock program runs on both, whichever it is tuned for.
enum class Tune : uint8_t { Systola, Tensil };

struct BoardMemory;

/// How the core reaches DRAM. It affects cycles, never results.
struct Bus {
  int axi_width_bits = 64;
  int dram_latency_cycles = 32;
  /// The board whose memory this is, from arch/boards.h. Without one, each port moves a beat a cycle.
  const BoardMemory* board = nullptr;
  double clock_mhz = 0;  ///< of the core on that board

  bool operator==(const Bus&) const = default;
};

}  // namespace systola
