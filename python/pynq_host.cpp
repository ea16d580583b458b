#include "python/pynq_host.h"

#include <pybind11/stl.h>

#include "runtime/zynq/bus_errors.h"
#include "support/error.h"

namespace systola {
namespace {

namespace py = pybind11;

class PynqBuffer final : public DmaBuffer {
 public:
  explicit PynqBuffer(py::buffer array)
      : array_(std::move(array)), address_(array_.attr("physical_address").cast<uint64_t>()) {
    const py::buffer_info memory = array_.request(true);
    bytes_ = {static_cast<uint8_t*>(memory.ptr), static_cast<size_t>(memory.size)};
  }
  PynqBuffer(const PynqBuffer&) = delete;
  PynqBuffer& operator=(const PynqBuffer&) = delete;

  ~PynqBuffer() override {
    const py::gil_scoped_acquire lock;
    array_.release().dec_ref();
  }

  std::span<uint8_t> bytes() override { return bytes_; }
  uint64_t physical_address() const override { return address_; }
  void flush(size_t offset_bytes, size_t size_bytes) override { call("flush", offset_bytes, size_bytes); }
  void invalidate(size_t offset_bytes, size_t size_bytes) override { call("invalidate", offset_bytes, size_bytes); }

 private:
  /// A slice of a PynqBuffer knows its place in the whole.
  void call(const char* method, size_t offset_bytes, size_t size_bytes) const {
    const py::gil_scoped_acquire lock;
    const auto first = static_cast<py::ssize_t>(offset_bytes);
    array_[py::slice(first, first + static_cast<py::ssize_t>(size_bytes), 1)].attr(method)();
  }

  py::buffer array_;
  uint64_t address_;
  std::span<uint8_t> bytes_;
};

}  // namespace

PynqHost::PynqHost(py::object registers, py::object allocate, py::object clock_mhz)
    : registers_(std::move(registers)), allocate_(std::move(allocate)), clock_mhz_(std::move(clock_mhz)) {}

void PynqHost::check_mapped() const {
  // Only registers that are mapped into this process can raise a signal in it.
  const py::object array = py::getattr(registers_, "array", py::none());
  if (!py::isinstance<py::buffer>(array)) return;
  const py::buffer_info mapping = array.cast<py::buffer>().request();
  require_dma_mapped(static_cast<const volatile uint32_t*>(mapping.ptr), registers_.attr("base_addr").cast<uint64_t>());
}

uint32_t PynqHost::read(uint32_t offset_bytes) {
  const py::gil_scoped_acquire lock;
  return registers_.attr("read")(offset_bytes).cast<uint32_t>();
}

void PynqHost::write(uint32_t offset_bytes, uint32_t value) {
  const py::gil_scoped_acquire lock;
  registers_.attr("write")(offset_bytes, value);
}

std::optional<double> PynqHost::clock_mhz() {
  const py::gil_scoped_acquire lock;
  return clock_mhz_().cast<std::optional<double>>();
}

std::unique_ptr<DmaBuffer> PynqHost::allocate(size_t size_bytes) {
  const py::gil_scoped_acquire lock;
  try {
    return std::make_unique<PynqBuffer>(allocate_(size_bytes));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_RuntimeError) && !error.matches(PyExc_MemoryError)) throw;
    refuse(
        "PYNQ says \"{}\". Most likely the pool (CmaFree in /proc/meminfo) is used up: close other sessions and "
        "notebooks, or raise cma= on the kernel's command line",
        std::string(py::str(error.value())));
  }
}

}  // namespace systola
