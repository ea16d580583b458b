#include "runtime/zynq/zynq_device.h"

#include "arch/access.h"
#include "arch/isa/encoding.h"
#include "arch/isa/program_check.h"
#include "arch/isa/units.h"
#include "runtime/driver/driver_program.h"
#include "runtime/zynq/window.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

/// For what takes microseconds.
constexpr Seconds kShortTimeout{0.25};

/// Several times what Tensil's core, the slower, would take at a low clock and with slow memory.
Seconds longest_duration(const Program& program, const Architecture& arch) {
  constexpr double kLowClockHz = 25e6;
  const int64_t cycles_per_dram_vector = 16 + arch.vector_bytes() / 4;
  int64_t cycles = 0;
  for (const Instruction& instruction : program) {
    const bool uses_dram = spec_of(unit_of(instruction)).uses_dram();
    cycles += uses_dram ? 200 + instruction.count * cycles_per_dram_vector : 2 * (instruction.count + arch.array_size);
  }
  return Seconds{static_cast<double>(cycles) / kLowClockHz};
}

size_t to_bytes(int64_t vectors, const Architecture& arch) {
  const int64_t bytes = vectors * arch.vector_bytes();
  if (bytes >= int64_t{1} << 31) refuse("the model needs {} bytes in one DRAM bank; a Zynq has no such buffer", bytes);
  return static_cast<size_t>(bytes);
}

template <typename Work>
void add_time(double& seconds, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  seconds += Seconds(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

/// A model as it lies in contiguous memory.
struct ZynqDevice::Model {
  Model(const Artifacts& artifacts, const Program& program, ZynqDevice& device)
      : arch(artifacts.arch),
        inputs(artifacts.inputs),
        outputs(artifacts.outputs),
        used(dram_footprint(program, artifacts)),
        short_timeout(device.options_.timeout_seconds.value_or(kShortTimeout.count())),
        timeout(device.options_.timeout_seconds.value_or((kShortTimeout + longest_duration(program, arch)).count())),
        handshake(device.dma_, *device.memory_, arch, short_timeout),
        dram0(*device.memory_, to_bytes(used.dram0_vectors + kProbeVectors, arch), kDramAlignmentBytes, "activations"),
        dram1(*device.memory_, to_bytes(used.dram1_vectors, arch), kDramAlignmentBytes, "constants"),
        streams(upload_streams(artifacts, *device.memory_)) {
    for (const Constants& constants : artifacts.constants) dram1.write(to_bytes(constants.base, arch), constants.bytes);
    dram0.write(to_bytes(used.dram0_vectors + 1, arch), probe_marker(arch));
  }

  Window upload_streams(const Artifacts& artifacts, ContiguousMemory& memory) {
    const DriverSetup setup{dram0.address(), dram1.address(), kAxiCacheBits, used.dram0_vectors, 8 * kWidestBeatBytes};
    const Bytes program = driver_program(artifacts.program, arch, setup);
    const Bytes preload =
        artifacts.load_consts_to_local ? driver_program(constants_preload(artifacts), arch, setup) : Bytes();
    program_bytes = program.size();
    preload_bytes = preload.size();
    Window window(memory, program_bytes + preload_bytes, kWidestBeatBytes, "the program");
    window.write(0, program);
    window.write(program_bytes, preload);
    return window;
  }

  size_t allocated_bytes() const {
    return handshake.allocated_bytes() + dram0.allocated_bytes() + dram1.allocated_bytes() + streams.allocated_bytes();
  }

  Architecture arch;
  std::vector<Region> inputs;
  std::vector<Region> outputs;
  DramFootprint used;
  Seconds short_timeout;
  Seconds timeout;
  Handshake handshake;
  Window dram0;
  Window dram1;
  size_t program_bytes = 0;
  size_t preload_bytes = 0;
  Window streams;           ///< the program, then the preload of constants
  bool is_trusted = false;  ///< the core has passed its check, and nothing has gone wrong since
};

ZynqDevice::ZynqDevice(Registers& registers, ContiguousMemory& memory, ZynqOptions options)
    : registers_(&registers), memory_(&memory), options_(options), dma_(registers) {
  if (options.timeout_seconds && !(*options.timeout_seconds > 0)) {
    refuse("the timeout is {} seconds; it must be above 0", *options.timeout_seconds);
  }
}

ZynqDevice::~ZynqDevice() { abandon_run(); }

void ZynqDevice::load(const Artifacts& artifacts) {
  if (artifacts.arch.format().is_float()) {
    refuse("no hardware computes in FLOAT32. Compile the model for the bitstream's fixed-point architecture");
  }
  abandon_run();
  model_.reset();
  report_ = {};
  add_time(report_.load_seconds, [&] {
    auto model = std::make_unique<Model>(artifacts, checked_program(artifacts), *this);
    const std::scoped_lock turn(registers_->turn());
    take_over(*model);
    model_ = std::move(model);
  });
  report_.allocated_bytes = static_cast<int64_t>(model_->allocated_bytes());
}

void ZynqDevice::start(const std::vector<Bytes>& inputs) {
  SYSTOLA_CHECK(model_ && inputs.size() == model_->inputs.size(), "no model with {} inputs is loaded", inputs.size());
  abandon_run();
  add_time(report_.copy_in_seconds, [&] {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Region& entry = model_->inputs[i];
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
    for (const Region& entry : model_->outputs) {
      outputs.push_back(model_->dram0.read(to_bytes(entry.base, model_->arch), to_bytes(entry.size, model_->arch)));
    }
  });
  ++report_.runs;
  return outputs;
}

void ZynqDevice::take_over(Model& model) {
  model.is_trusted = false;
  dma_.reset(model.short_timeout);
  report_.dma_length_bits = dma_.length_bits();
  report_.core = model.handshake.check();
  if (model.preload_bytes != 0) execute(model, model.program_bytes, model.preload_bytes);
  model.is_trusted = true;
}

void ZynqDevice::run(Model& model) {
  const std::scoped_lock turn(registers_->turn());
  if (!model.is_trusted || !dma_.is_as_we_left_it()) take_over(model);
  model.is_trusted = false;
  add_time(report_.core_seconds, [&] { execute(model, 0, model.program_bytes); });
  model.is_trusted = true;
}

void ZynqDevice::execute(Model& model, size_t offset_bytes, size_t size_bytes) {
  const Bytes marker = probe_marker(model.arch);
  const size_t probe = to_bytes(model.used.dram0_vectors, model.arch);
  model.dram0.write(probe, Bytes(marker.size()));

  const size_t instruction_bytes = InstructionLayout(model.arch).size_bytes();
  const uint32_t address = model.streams.address() + static_cast<uint32_t>(offset_bytes);
  const size_t sent = dma_.send(address, size_bytes, instruction_bytes, model.timeout);
  const auto has_ended = [&] { return dma_.check_idle() && model.dram0.read(probe, marker.size()) == marker; };
  if (sent == size_bytes && poll(model.timeout, has_ended)) return;
  refuse(
      "the core hangs: no progress for {:.2f} s, with {} of {} instructions known to be taken. Likely causes are a "
      "bitstream that misses timing at the fabric's clock, a bus error on a DRAM port, and a program that breaks the "
      "hardware's rules, which `systola simulate` would show. Load the bitstream again before the next run",
      model.timeout.count(), with_commas(static_cast<int64_t>(sent / instruction_bytes)),
      with_commas(static_cast<int64_t>(size_bytes / instruction_bytes)));
}

/// The core must be done with the buffers before they are written or freed. The result, good or bad, is not wanted.
void ZynqDevice::abandon_run() {
  if (running_.valid()) running_.wait();
  running_ = {};
}

}  // namespace systola
