#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "runtime/driver/systola_clock.h"
#include "runtime/zynq/axi_dma.h"
#include "runtime/zynq/handshake.h"
#include "runtime/zynq/host.h"

namespace systola {

struct ZynqOptions {
  /// How long the core may go without progress. The default is a quarter of a second more than the program can take.
  std::optional<double> timeout_seconds;
};

/// What `load` found and did, and the wall time of the runs since.
struct ZynqReport {
  CoreKind core = CoreKind::Systola;
  int dma_length_bits = 0;
  int64_t allocated_bytes = 0;
  double load_seconds = 0;
  int64_t runs = 0;
  double copy_in_seconds = 0;
  double core_seconds = 0;  ///< from the first instruction sent until the probe is seen
  double copy_out_seconds = 0;
  SystolaClock clock{};
};

/// Systola's or Tensil's core on a Zynq, fed by an AXI DMA. Several devices may share one core and take turns on it.
/// It gives the C driver its memory, a thread and a lock.
class ZynqDevice final : public Device {
 public:
  /// The registers and the memory must outlive the device.
  ZynqDevice(Registers& registers, ContiguousMemory& memory, ZynqOptions options = {});
  ZynqDevice(const ZynqDevice&) = delete;
  ZynqDevice& operator=(const ZynqDevice&) = delete;
  ~ZynqDevice() override;

  /// Refuses a bitstream of another architecture, and a clock that is too fast for it.
  void load(const Artifacts& artifacts) override;

  /// A thread feeds the DMA meanwhile, so the caller is free however many transfers the program takes.
  void start(const std::vector<Bytes>& inputs) override;
  std::vector<Bytes> finish() override;
  bool select(size_t program) override;

  /// Not during a run.
  const ZynqReport& report() const { return report_; }

 private:
  struct Model;

  void run(Model& model);
  void note_findings();
  void abandon_run();

  Registers* registers_;
  ContiguousMemory* memory_;
  ZynqOptions options_;
  std::unique_ptr<Model> model_;
  std::future<void> running_;
  ZynqReport report_;
};

}  // namespace systola
