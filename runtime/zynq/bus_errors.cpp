#include "runtime/zynq/bus_errors.h"

#include <pthread.h>

#include <csetjmp>
#include <csignal>
#include <mutex>

#include "runtime/driver/systola_clock.h"
#include "runtime/zynq/driver_bridge.h"
#include "support/error.h"

namespace systola {
namespace {

// A handler serves the whole process, so one thread at a time is guarded.
std::mutex turn;
pthread_t guarded_thread;
sigjmp_buf escape;
struct sigaction usual_action;

void on_bus_error(int /*signal*/) {
  if (pthread_equal(pthread_self(), guarded_thread) != 0) siglongjmp(escape, 1);
  // Another thread's fault happens again on return, and is then the usual handler's.
  sigaction(SIGBUS, &usual_action, nullptr);
}

bool completes(const std::function<void()>& access) {
  if (sigsetjmp(escape, 0) != 0) return false;
  access();
  return true;
}

}  // namespace

bool survives_bus_errors(const std::function<void()>& access) {
  const std::scoped_lock lock(turn);
  guarded_thread = pthread_self();
  struct sigaction action {};
  action.sa_handler = on_bus_error;
  action.sa_flags = SA_NODEFER;  // the handler does not return, so nothing would unblock the signal
  sigaction(SIGBUS, &action, &usual_action);
  const bool survived = completes(access);
  sigaction(SIGBUS, &usual_action, nullptr);
  return survived;
}

void require_dma_mapped(const volatile uint32_t* words, uint64_t address) {
  uint32_t word = 0;
  survives_bus_errors([&] { word = words[SYSTOLA_CLOCK_RECORD_OFFSET / 4]; });
  if (!systola_is_clock_record(word) && !survives_bus_errors([&] { word = *words; })) refuse_bus_error(address);
}

void refuse_bus_error(uint64_t address) {
  refuse_status(SYSTOLA_NO_DMA, fmt::format("the fabric answers {:#x} with a bus error", address));
}

}  // namespace systola
