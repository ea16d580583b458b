#include <fmt/core.h>

#include "cli/support/command.h"
#include "cli/support/job.h"
#include "cli/support/simulation_options.h"
#include "sim/emulator.h"
#include "sim/harness/compared_device.h"
#include "sim/profile/run_summary.h"
#include "support/error.h"
#include "support/escape.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

namespace systola {
namespace {

class Simulate : public Command {
 public:
  void declare(Options& options) override {
    job_.declare(options);
    simulation_.declare(options);
    options.path("--verilog", "DIR", verilog_, "Simulate the top with Tensil's ports in this folder, not our core");
    options.path("--waveform", "FILE", waveform_, "Write every signal to an FST file");
  }

  int run() override {
    Job job = read_job(job_, {simulation_.report, waveform_});
    RtlDeviceOptions options = announced_device_options(simulation_.bus_for(job.artifacts));
    options.testbench.verilog = verilog_;
    options.testbench.waveform = waveform_;
    RtlDevice rtl(options);
    // Nothing says which architecture a folder of Verilog has, and on the wrong one a program can end with nonsense.
    Emulator emulator;
    ComparedDevice compared(rtl, emulator);
    Session session(std::move(job.artifacts), verilog_.empty() ? static_cast<Device&>(rtl) : compared);
    const Bus bus = rtl.bus();
    if (simulation_.bus.axi_width_bits.value_or(bus.axi_width_bits) != bus.axi_width_bits) {
      refuse("the Verilog in {0} has {1}-bit AXI ports. Pass -d {1}, or no -d", escaped(verilog_.string()),
             bus.axi_width_bits);
    }
    const int status = run_job(job, session);
    report(session.artifacts(), rtl);
    if (compared.differing_runs() == 0) return status;
    warn(fmt::format("the Verilog and the emulator differ in {}. Check that {} was generated for this architecture",
                     counted(compared.differing_runs(), "run"), escaped(verilog_.string())));
    return kExitMismatch;
  }

 private:
  void report(const Artifacts& artifacts, const RtlDevice& rtl) const {
    std::vector<int64_t> program_cycles;
    Traffic traffic;
    for (const RtlDevice::ProgramCost& cost : rtl.program_costs()) {
      program_cycles.push_back(cost.cycles);
      traffic += cost.traffic;
    }
    const RunSummary summary = summarize_run(artifacts, rtl.bus(), program_cycles, traffic);
    simulation_.print(summary);
    if (simulation_.report.empty()) return;
    const std::string runs = json_array(rtl.run_cycles(), [](int64_t cycles) { return std::to_string(cycles); });
    write_file(simulation_.report, run_summary_json(summary, ",\n  \"run_cycles\": " + runs));
  }

  JobOptions job_;
  SimulationOptions simulation_;
  std::filesystem::path verilog_;
  std::filesystem::path waveform_;
};

const Registration<Simulate> kRegistration("simulate", "Run a compiled model on the RTL and count its cycles");

}  // namespace
}  // namespace systola
