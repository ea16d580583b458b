#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace systola {

/// A port of the top, in place in the Verilated model. Hosts are little-endian.
struct Pin {
  void* address = nullptr;
  int bits = 0;

  /// For at most 32 bits.
  uint32_t get() const {
    if (bits <= 8) return *static_cast<const uint8_t*>(address);
    return bits <= 16 ? *static_cast<const uint16_t*>(address) : *static_cast<const uint32_t*>(address);
  }
  bool is_high() const { return get() != 0; }
  /// For at most 8 bits.
  void set(int value) const { *static_cast<uint8_t*>(address) = static_cast<uint8_t>(value); }
  std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(address), static_cast<size_t>((bits + 7) / 8)}; }
};

/// One instance of a design, in the library that `verilate` built.
class VerilatedCore {
 public:
  /// Our core powers up with random state, which it must not depend on; other designs get an FPGA's zeros.
  VerilatedCore(const std::filesystem::path& library, bool is_ours, const std::filesystem::path& waveform);
  VerilatedCore(const VerilatedCore&) = delete;
  VerilatedCore& operator=(const VerilatedCore&) = delete;
  ~VerilatedCore();

  bool is_ours() const { return is_ours_; }
  bool has_pin(const std::string& name) const { return find_pin(name).address != nullptr; }
  Pin pin(const std::string& name) const;

  /// Sets the clock and evaluates. A double clock makes the rest of its two periods while the clock is set low.
  void settle(bool clock) {
    if (const char* failure = settle_(shim_, static_cast<int>(clock))) fail(failure);
  }

  /// Reports a fault of the hardware: a bug if it is ours, and bad input if it is the user's.
  [[noreturn]] void fail(const std::string& fault) const;

 private:
  Pin find_pin(const std::string& name) const;

  bool is_ours_;
  void* shim_;
  void (*destroy_)(void*);
  void* (*pin_)(void*, const char*, int*);
  const char* (*settle_)(void*, int);
};

}  // namespace systola
