#include "runtime/zynq/zynq_device.h"

#include <bit>

#include "arch/artifacts/programs.h"
#include "runtime/loader/driver_tables.h"
#include "runtime/zynq/driver_bridge.h"
#include "runtime/zynq/window.h"
#include "support/error.h"

namespace systola {
namespace {

template <typename Work>
void add_time(double& seconds, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  seconds += Seconds(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

/// A model as it lies in contiguous memory. The parts have a buffer each, since some hosts can only bring a whole
/// buffer up to date with the caches.
struct ZynqDevice::Model {
  Model(const Artifacts& artifacts, ContiguousMemory& memory)
      : arch(artifacts.arch),
        tables(artifacts),
        parts(program_parts(artifacts)),
        scratch(memory, SYSTOLA_SCRATCH_BYTES, kDramAlignmentBytes, "the driver"),
        dram0(memory, tables.binary().dram0_bytes, kDramAlignmentBytes, "activations"),
        dram1(memory, tables.binary().dram1_bytes, kDramAlignmentBytes, "constants"),
        streams(memory, tables.binary().streams.size_bytes, kWidestBeatBytes, "the program") {}

  size_t allocated_bytes() const {
    return scratch.allocated_bytes() + dram0.allocated_bytes() + dram1.allocated_bytes() + streams.allocated_bytes();
  }

  void check(SystolaStatus status) const { check_status(status, driver, arch); }

  Architecture arch;
  DriverTables tables;
  std::vector<ProgramPart> parts;  ///< for their entries
  size_t selected = 0;
  Window scratch;
  Window dram0;
  Window dram1;
  Window streams;
  SystolaDriver driver{};
};

ZynqDevice::ZynqDevice(Registers& registers, ContiguousMemory& memory, ZynqOptions options)
    : registers_(&registers), memory_(&memory), options_(options) {
  if (options.timeout_seconds && !(*options.timeout_seconds > 0)) {
    refuse("the timeout is {} seconds; it must be above 0", *options.timeout_seconds);
  }
}

ZynqDevice::~ZynqDevice() { abandon_run(); }

void ZynqDevice::load(const Artifacts& artifacts) {
  abandon_run();
  model_.reset();
  report_ = {};
  add_time(report_.load_seconds, [&] {
    auto model = std::make_unique<Model>(artifacts, *memory_);
    const SystolaPlatform platform = platform_of(*registers_);
    const SystolaMemory memory{model->scratch.buffer(), model->dram0.buffer(), model->dram1.buffer(),
                               model->streams.buffer()};
    const uint64_t timeout_us = options_.timeout_seconds ? to_microseconds(Seconds{*options_.timeout_seconds}) : 0;
    const std::scoped_lock turn(registers_->turn());
    model->check(systola_load(&model->driver, &platform, &model->tables.binary(), &memory, timeout_us));
    model->tables.forget_uploads();
    model_ = std::move(model);
  });
  note_findings();
  report_.allocated_bytes = static_cast<int64_t>(model_->allocated_bytes());
}

bool ZynqDevice::select(size_t program) {
  SYSTOLA_CHECK(model_ && program < model_->parts.size(), "no model with a program {} is loaded", program);
  abandon_run();
  model_->selected = program;
  return true;
}

void ZynqDevice::start(const std::vector<Bytes>& inputs) {
  SYSTOLA_CHECK(model_ && inputs.size() == model_->parts[model_->selected].inputs.size(),
                "no model with {} inputs is loaded", inputs.size());
  abandon_run();
  add_time(report_.copy_in_seconds, [&] {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Region& entry = model_->parts[model_->selected].inputs[i];
      SYSTOLA_CHECK(inputs[i].size() == to_bytes(entry.size, model_->arch), "{} bytes for the {} vectors of input {}",
                    inputs[i].size(), entry.size, entry.name);
      model_->dram0.write(to_bytes(entry.base, model_->arch), inputs[i]);
    }
  });
  running_ = std::async(std::launch::async, [this] { run(*model_); });
}

std::vector<Bytes> ZynqDevice::finish() {
  SYSTOLA_CHECK(running_.valid(), "no run was started");
  running_.get();
  std::vector<Bytes> outputs;
  add_time(report_.copy_out_seconds, [&] {
    for (const Region& entry : model_->parts[model_->selected].outputs) {
      outputs.push_back(model_->dram0.read(to_bytes(entry.base, model_->arch), to_bytes(entry.size, model_->arch)));
    }
  });
  note_findings();
  if (model_->selected + 1 == model_->parts.size()) ++report_.runs;
  return outputs;
}

void ZynqDevice::run(Model& model) {
  const std::scoped_lock turn(registers_->turn());
  model.check(systola_take_over(&model.driver));
  add_time(report_.core_seconds, [&] { model.check(systola_execute(&model.driver, model.selected)); });
}

void ZynqDevice::note_findings() {
  const SystolaDriver& driver = model_->driver;
  report_.core = driver.core.is_tensil ? CoreKind::Tensil : CoreKind::Systola;
  report_.dma_length_bits = std::countr_one(driver.dma.longest_bytes);
  report_.clock = driver.clock;
}

/// The core must be done with the buffers before they are written or freed. The result, good or bad, is not wanted.
void ZynqDevice::abandon_run() {
  if (running_.valid()) running_.wait();
  running_ = {};
}

}  // namespace systola
