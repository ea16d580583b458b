#include "sim/rtl_device.h"

#include <utility>

#include "arch/artifacts/programs.h"
#include "runtime/loader/driver_program.h"
#include "sim/emulator/entries.h"
#include "sim/harness/watchdog.h"
#include "support/error.h"

namespace systola {

/// The two DRAM banks, one after the other and no larger than the model needs, with the probe at the end of the first.
class RtlDevice::Banks : public BusMemory {
 public:
  explicit Banks(const Architecture& arch) : arch_(arch), marker_(probe_marker(arch)), contents_(arch.format()) {}

  void place(const DramFootprint& footprint) {
    const auto bank_bytes = [&](int64_t vectors) {
      return round_up<int64_t>(vectors * arch_.vector_bytes(), kDramAlignmentBytes);
    };
    const int64_t dram1_address = kDram0Address + bank_bytes(footprint.dram0_vectors + kProbeVectors);
    end_address_ = dram1_address + bank_bytes(footprint.dram1_vectors);
    if (end_address_ > UINT32_MAX) refuse("the model needs more DRAM than the core's 32-bit addresses reach");
    setup_ = {.dram0_address = kDram0Address,
              .dram1_address = static_cast<uint32_t>(dram1_address),
              .probe_target = footprint.dram0_vectors};
    contents_ = SparseMemory(arch_.format());
  }

  const DriverSetup& setup() const { return setup_; }
  SparseMemory& contents() { return contents_; }

  void arm_probe() {
    contents_.write(probe_address(), Bytes(marker_.size()));
    contents_.write(probe_address() + marker_.size(), marker_);
    probe_has_landed_ = false;
  }
  bool probe_has_landed() const { return probe_has_landed_; }

  bool read(uint32_t address, std::span<uint8_t> bytes) override {
    if (!holds(address, bytes.size())) return false;
    contents_.read(address, bytes);
    return true;
  }

  bool write(uint32_t address, std::span<const uint8_t> bytes) override {
    if (!holds(address, bytes.size())) return false;
    contents_.write(address, bytes);
    if (address + bytes.size() > probe_address() && address < setup_.dram1_address) {
      probe_has_landed_ = contents_.read(probe_address(), marker_.size()) == marker_;
    }
    return true;
  }

 private:
  /// Not zero, so that a core that ignores Configure is noticed.
  static constexpr uint32_t kDram0Address = kDramAlignmentBytes;

  bool holds(int64_t address, size_t size) const {
    return address >= kDram0Address && address + static_cast<int64_t>(size) <= end_address_;
  }
  uint64_t probe_address() const { return kDram0Address + setup_.probe_target * marker_.size(); }

  Architecture arch_;
  Bytes marker_;
  SparseMemory contents_;
  DriverSetup setup_;
  int64_t end_address_ = 0;
  bool probe_has_landed_ = false;
};

RtlDevice::RtlDevice(RtlDeviceOptions options) : options_(std::move(options)) {}

RtlDevice::~RtlDevice() = default;

void RtlDevice::load(const Artifacts& artifacts) {
  const Architecture& arch = artifacts.arch;
  const DramFootprint footprint = checked_footprint(artifacts);
  if (!testbench_ || arch != model_.arch) {
    testbench_.reset();
    banks_ = std::make_unique<Banks>(arch);
    testbench_ = std::make_unique<Testbench>(arch, options_.testbench, *banks_);
  }
  model_ = {.arch = arch, .metadata = artifacts.metadata};
  banks_->place(footprint);
  DriverSetup setup = banks_->setup();
  setup.axi_width_bits = testbench_->bus().axi_width_bits;
  programs_.clear();
  for (const ProgramPart& part : program_parts(artifacts)) {
    programs_.push_back({driver_program(part.bytes, arch, setup), part.first_instruction, part.inputs, part.outputs});
  }
  selected_ = 0;
  write_constants(banks_->contents(), setup.dram1_address, artifacts);
  if (artifacts.load_consts_to_local) run({driver_program(constants_preload(artifacts), arch, setup)}, false);
  run_cycles_.clear();
}

void RtlDevice::start(const std::vector<Bytes>& inputs) {
  SYSTOLA_CHECK(testbench_, "the RTL was started before a model was loaded");
  write_entries(banks_->contents(), banks_->setup().dram0_address, programs_[selected_].inputs,
                model_.arch.vector_bytes(), inputs);
}

std::vector<Bytes> RtlDevice::finish() {
  SYSTOLA_CHECK(testbench_, "the RTL was run before a model was loaded");
  LoadedProgram& program = programs_[selected_];
  const ProgramCost cost = run(program, true);
  if (program.runs == 0) program.cost = cost;
  if (program.runs == std::ssize(run_cycles_)) run_cycles_.push_back(0);
  run_cycles_[program.runs++] += cost.cycles;
  return std::move(outputs_);
}

bool RtlDevice::select(size_t program) {
  SYSTOLA_CHECK(program < programs_.size(), "the RTL has no program {}", program);
  selected_ = program;
  return true;
}

std::vector<RtlDevice::ProgramCost> RtlDevice::program_costs() const {
  std::vector<ProgramCost> costs;
  costs.reserve(programs_.size());
  for (const LoadedProgram& program : programs_) costs.push_back(program.cost);
  return costs;
}

RtlDevice::ProgramCost RtlDevice::run(const LoadedProgram& program, bool is_observed) {
  constexpr int64_t kProgressCycles = 4096;
  // Enough for the padding and the probe's response to leave the core, so that every run starts from rest.
  const int64_t rest_cycles = 2 * testbench_->bus().axi_width_bits;
  Testbench& bench = *testbench_;
  if (std::exchange(is_running_, true)) {
    bench.reset();
    bench.take_traffic();
  }
  Watchdog watchdog(bench, program.stream, program.first_instruction, model_);
  banks_->arm_probe();
  bench.offer(program.stream);
  int64_t cycles = 0;
  for (; !banks_->probe_has_landed(); ++cycles) {
    bench.step();
    watchdog.check();
    if (!is_observed) continue;
    if (const std::optional<Trace> trace = bench.trace(); trace && options_.trace) options_.trace(program.runs, *trace);
    if (options_.progress && cycles % kProgressCycles == 0) options_.progress(cycles, watchdog.share_done());
  }
  // Read at once, as a driver would, so that a write that the probe overtook is missed.
  outputs_ =
      read_entries(banks_->contents(), banks_->setup().dram0_address, program.outputs, model_.arch.vector_bytes());
  while (bench.pending_bytes() > 0 || bench.quiet_cycles() < rest_cycles) {
    bench.step();
    watchdog.check();
  }
  if (is_observed && options_.progress) options_.progress(cycles, 1);
  is_running_ = false;
  return {cycles, bench.take_traffic()};
}

}  // namespace systola
