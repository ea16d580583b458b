#pragma once

#include <deque>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "runtime/driver/systola_binary.h"

namespace systola {

inline SystolaBytes view_of(const Bytes& bytes) { return {bytes.data(), bytes.size()}; }

/// The instructions for systola_greet: a preamble, and then `body`.
Bytes greeting_of(const Program& body, const Architecture& arch);

/// An architecture as the C driver takes it, with the questions and answers by which it recognises the core.
class CoreTables {
 public:
  /// Refuses an architecture that no hardware has.
  explicit CoreTables(const Architecture& arch);
  CoreTables(const CoreTables&) = delete;
  CoreTables& operator=(const CoreTables&) = delete;

  const SystolaCore& core() const { return core_; }

 private:
  SystolaBytes keep(Bytes bytes);

  std::deque<Bytes> bytes_;
  std::deque<std::string> texts_;
  std::vector<SystolaTrial> trials_;
  SystolaCore core_{};
};

}  // namespace systola
