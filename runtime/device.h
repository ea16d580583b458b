#pragma once

#include <cstddef>
#include <vector>

#include "arch/artifacts.h"

namespace systola {

/// Something that runs programs: the emulator, the RTL or a board.
class Device {
 public:
  virtual ~Device() = default;

  /// Uploads the program and its constants, in place of any earlier ones.
  virtual void load(const Artifacts& artifacts) = 0;

  /// Begins a run on the stored bytes of each of the .tmodel's input entries. It may return before the run ends, so
  /// that the caller can pack the next frame.
  virtual void start(const std::vector<Bytes>& inputs) = 0;

  /// Waits for the run to end and gives the stored bytes of each output entry.
  virtual std::vector<Bytes> finish() = 0;

  /// Of a loaded model with several programs, chooses the one that `start` runs; `start` and `finish` then deal with
  /// its entries alone. A device that cannot says false, and Session loads each program in turn as a model of its own.
  virtual bool select(size_t /*program*/) { return false; }
};

}  // namespace systola
