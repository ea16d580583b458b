#pragma once

#include <pybind11/pybind11.h>

#include "runtime/zynq/host.h"

namespace systola {

/// Registers and memory that PYNQ provides. Its methods may be called from any thread, without Python's lock.
class PynqHost final : public Registers, public ContiguousMemory {
 public:
  /// Takes a pynq.MMIO, a function from a size in bytes to a pynq.PynqBuffer, and one that gives the clock or None.
  PynqHost(pybind11::object registers, pybind11::object allocate, pybind11::object clock_mhz);

  /// Refuses if the loaded design lacks the registers, where PYNQ's own read would end the process. Needs Python's
  /// lock.
  void check_mapped() const;

  uint32_t read(uint32_t offset_bytes) override;
  void write(uint32_t offset_bytes, uint32_t value) override;
  std::optional<double> clock_mhz() override;
  std::unique_ptr<DmaBuffer> allocate(size_t size_bytes) override;

 private:
  pybind11::object registers_;
  pybind11::object allocate_;
  pybind11::object clock_mhz_;
};

}  // namespace systola
