#pragma once

// The C++ that is compiled with each Verilated design, to give it a C interface. It only hands out the addresses of the
// top's pins and evaluates; the bus models are compiled once, with the rest of Systola. VerilatedCore is the other
// side.

#include <string_view>

namespace systola {

/// Included before everything. It collects what the design prints, so that a failed assertion can be reported.
constexpr std::string_view kShimPrelude = R"(
#pragma once
#define VL_PRINTF shim_print
#define VL_USER_FATAL
int shim_print(const char* format, ...);
)";

/// Verilator's library, which is the same for every design.
constexpr std::string_view kShimRuntime = R"(
#include "verilated.cpp"
#include "verilated_threads.cpp"
#if VM_TRACE
#include "verilated_fst_c.cpp"
#endif
)";

/// pins.inc has a line PIN(name, bits) for each port.
constexpr std::string_view kShimSource = R"(
#include <cstdarg>
#include <stdexcept>

#include "Vcore.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

static thread_local std::string printed;

int shim_print(const char* format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  const int size = vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  printed = printed.substr(printed.size() - std::min(printed.size(), sizeof line)) + line;
  return size;
}

void vl_fatal(const char* file, int line, const char*, const char* message) {
  throw std::runtime_error(printed + file + ":" + std::to_string(line) + ": " + message);
}

struct Shim {
  VerilatedContext context;
  std::unique_ptr<Vcore> core;
  std::string failure;
#if VM_TRACE
  VerilatedFstC waveform;
#endif
  CData* double_clock = nullptr;

  void settle(int clock) {
    if (double_clock == nullptr) return evaluate(clock);
    // The double clock rises with both edges of the other, and falls between them.
    if (clock == 0) {
      evaluate(core->clock, 0);
      evaluate(0, 1);
    }
    evaluate(clock, clock);
  }

  void evaluate(int clock, int double_level) {
    *double_clock = double_level;
    evaluate(clock);
  }

  void evaluate(int clock) {
    core->clock = clock;
    core->eval();
#if VM_TRACE
    waveform.dump(context.time());
#endif
    context.timeInc(1);
  }
};

#pragma GCC visibility push(default)
extern "C" {

void* shim_pin(Shim* shim, const char* wanted, int* width) {
#define PIN(name, bits) if (std::strcmp(wanted, #name) == 0) return *width = bits, &shim->core->name;
#include "pins.inc"
  return nullptr;
}

Shim* shim_create(int random_seed, const char* waveform) {
  auto* shim = new Shim;
  shim->context.threads(1);
  shim->context.randReset(random_seed != 0 ? 2 : 0);
  shim->context.randSeed(random_seed);
  shim->context.traceEverOn(VM_TRACE);
  shim->core = std::make_unique<Vcore>(&shim->context);
  int width = 0;
  shim->double_clock = static_cast<CData*>(shim_pin(shim, "clock_2x", &width));
#if VM_TRACE
  shim->core->trace(&shim->waveform, 99);
  shim->waveform.open(waveform);
#endif
  return shim;
}

void shim_destroy(Shim* shim) {
  Verilated::threadContextp(&shim->context);
  delete shim;
}

const char* shim_settle(Shim* shim, int clock) {
  Verilated::threadContextp(&shim->context);
  shim->context.assertOn(shim->core->reset != 0);
  try {
    shim->settle(clock);
    return nullptr;
  } catch (const std::exception& error) {
    shim->failure = error.what();
    printed.clear();
    return shim->failure.c_str();
  }
}
}
#pragma GCC visibility pop
)";

}  // namespace systola
