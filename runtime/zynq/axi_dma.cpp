#include "runtime/zynq/axi_dma.h"

#include <algorithm>
#include <bit>

#include "support/error.h"

namespace systola {
namespace {

constexpr uint32_t kControl = 0x00;
constexpr uint32_t kRun = 1U << 0;
constexpr uint32_t kReset = 1U << 2;

constexpr uint32_t kStatus = 0x04;
constexpr uint32_t kHalted = 1U << 0;
constexpr uint32_t kIdle = 1U << 1;
constexpr uint32_t kScatterGather = 1U << 3;
constexpr uint32_t kInternalError = 1U << 4;
constexpr uint32_t kSlaveError = 1U << 5;
constexpr uint32_t kDecodeError = 1U << 6;

constexpr uint32_t kSourceAddress = 0x18;
constexpr uint32_t kLength = 0x28;

constexpr int kFewestLengthBits = 8;
constexpr int kMostLengthBits = 26;

[[noreturn]] void refuse_stranger(std::string_view symptom) {
  refuse(
      "no AXI DMA answers at the driver's address: {}. Load the accelerator's bitstream, and check the address of "
      "axi_dma_0 in its .hwh",
      symptom);
}

}  // namespace

void AxiDma::reset_registers(Seconds timeout) {
  registers_->write(kControl, kReset);
  if (!poll(timeout, [&] { return (registers_->read(kControl) & kReset) == 0; })) {
    refuse_stranger("its reset does not end");
  }
}

void AxiDma::reset(Seconds timeout) {
  // An interrupted process may have left a transfer under way. Cutting it could leave half an instruction in the core.
  if (registers_->read(kLength) != 0) {
    poll(timeout, [&] { return (registers_->read(kStatus) & (kHalted | kIdle)) != 0; });
  }
  reset_registers(timeout);
  const uint32_t status = registers_->read(kStatus);
  if ((status & kHalted) == 0) refuse_stranger(fmt::format("its status is {:#x} after a reset", status));
  if ((status & kScatterGather) != 0) {
    refuse(
        "the bitstream's AXI DMA has a scatter-gather engine, so it takes no simple transfers. Build it without one");
  }

  // A halted channel starts no transfer, and keeps only the bits that the register was built with.
  registers_->write(kLength, ~uint32_t{0});
  longest_bytes_ = registers_->read(kLength);
  if (length_bits() < kFewestLengthBits || length_bits() > kMostLengthBits) {
    refuse_stranger(fmt::format("its length register keeps the bits {:#x}", longest_bytes_));
  }
  reset_registers(timeout);

  registers_->write(kControl, kRun);
  if (!poll(timeout, [&] { return (registers_->read(kStatus) & kHalted) == 0; })) refuse_stranger("it does not start");
}

size_t AxiDma::send(uint32_t address, size_t size_bytes, size_t instruction_bytes, Seconds timeout) {
  SYSTOLA_CHECK(longest_bytes_ != 0 && address % kWidestBeatBytes == 0 && size_bytes % kWidestBeatBytes == 0,
                "cannot send {} bytes from {:#x}", size_bytes, address);
  // Where they can, transfers end between instructions, so that a process killed in mid-run leaves the core usable.
  const size_t whole = stream_unit_bytes(instruction_bytes);
  const size_t unit = whole <= longest_bytes_ ? whole : kWidestBeatBytes;
  const size_t step = longest_bytes_ / unit * unit;
  for (size_t sent = 0; sent < size_bytes; sent += step) {
    last_address_ = address + static_cast<uint32_t>(sent);
    registers_->write(kSourceAddress, last_address_);
    registers_->write(kLength, static_cast<uint32_t>(std::min(step, size_bytes - sent)));
    if (!poll(timeout, [&] { return check_idle(); })) return sent;
  }
  return size_bytes;
}

bool AxiDma::check_idle() {
  const uint32_t status = registers_->read(kStatus);
  if ((status & kDecodeError) != 0) {
    refuse(
        "the AXI DMA reports a decode error reading instructions at {:#x}: the bitstream's address map does not reach "
        "there. Assign the whole DDR range to axi_dma_0 in the block design",
        last_address_);
  }
  if ((status & (kSlaveError | kInternalError)) != 0) {
    refuse(
        "the AXI DMA reports {} error reading instructions at {:#x}. Most likely the port's width is not the "
        "bitstream's; loading it with PYNQ's Overlay sets widths and clocks from the .hwh",
        (status & kSlaveError) != 0 ? "a slave" : "an internal", last_address_);
  }
  if ((status & kHalted) != 0) refuse("the AXI DMA stopped in mid-run: something else reset it, or loaded a bitstream");
  return (status & kIdle) != 0;
}

bool AxiDma::is_as_we_left_it() {
  return (registers_->read(kStatus) & kHalted) == 0 && registers_->read(kSourceAddress) == last_address_;
}

int AxiDma::length_bits() const { return std::countr_one(longest_bytes_); }

}  // namespace systola
