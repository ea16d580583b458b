#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/layer_map.h"
#include "runtime/device.h"
#include "sim/int8/machine.h"
#include "sim/machine.h"

namespace systola {

struct Saturation {
  std::string layer;  ///< empty without metadata
  int64_t values = 0;

  bool operator==(const Saturation&) const = default;
};

/// Runs programs bit for bit as the hardware does, one instruction after another.
///
/// Copies of a loaded emulator share its program and constants, and each can run on a thread of its own.
class Emulator : public Device {
 public:
  /// Called after each instruction, with its place in the program.
  using Observer = std::function<void(int64_t index, const Instruction& instruction, const Machine& machine)>;
  /// The same for the 8-bit core, which has other instructions and memories.
  using Int8Observer =
      std::function<void(int64_t index, const int8::Instruction& instruction, const int8::Machine& machine)>;

  void load(const Artifacts& artifacts) override;
  void start(const std::vector<Bytes>& inputs) override;
  std::vector<Bytes> finish() override;
  bool select(size_t program) override;

  void observe(Observer observer) { observer_ = std::move(observer); }
  void observe_int8(Int8Observer observer) { int8_observer_ = std::move(observer); }

  /// The memories as the last run left them.
  const Machine& machine() const;
  const int8::Machine& int8_machine() const;

  /// The layers in which values have saturated since `load`, in the metadata's order. The 8-bit core clips a few
  /// values on purpose, so it reports a layer only if many were far out of range.
  std::vector<Saturation> saturations() const;

  /// Counts another emulator's saturations, from runs of the same model, as this one's too.
  void add_saturations(const Emulator& other);

 private:
  struct Model;

  std::shared_ptr<const Model> model_;
  size_t selected_ = 0;
  std::optional<Machine> machine_;  ///< a loaded emulator has this one or the next
  std::optional<int8::Machine> int8_machine_;
  std::vector<int64_t> saturated_;  ///< by layer, after a first entry for instructions of none
  Observer observer_;
  Int8Observer int8_observer_;
};

}  // namespace systola
