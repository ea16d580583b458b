#include "cli/support/command.h"
#include "cli/support/job.h"
#include "cli/support/zynq_options.h"
#include "runtime/zynq/timing_report.h"

namespace systola {
namespace {

class Run final : public Command {
 public:
  void declare(Options& options) override {
    job_.declare(options);
    zynq_.declare(options);
  }

  int run() override {
    Job job = read_job(job_);
    const LinuxHost host = open_linux_host(zynq_.host);
    ZynqDevice device(*host.registers, *host.memory, zynq_.device);
    Session session(std::move(job.artifacts), device);
    const int status = run_job(job, session);
    say("{}", timing_report(device.report(), session.step_times()));
    return status;
  }

 private:
  JobOptions job_;
  ZynqCommandOptions zynq_;
};

const Registration<Run> kRegistration("run", "Run a compiled model on this Zynq board");

}  // namespace
}  // namespace systola
