#include "cli/support/command.h"
#include "cli/support/job.h"
#include "runtime/zynq/linux_host.h"
#include "runtime/zynq/timing_report.h"
#include "runtime/zynq/zynq_device.h"
#include "support/error.h"
#include "support/text.h"

namespace systola {
namespace {

class Run final : public Command {
 public:
  void declare(Options& options) override {
    job_.declare(options);
    options.add(
        "--dma-address", "ADDRESS",
        "Where the AXI DMA's registers are; the default is 0x40400000 on Zynq-7000 and 0xA0000000 on UltraScale+",
        [this](const std::string& value) {
          const std::optional<int64_t> address = parse_integer(value);
          if (!address || *address < 0) refuse("\"{}\" is no address, such as 0x40400000", printable(value));
          host_.dma_address = *address;
        });
    options.text("--memory", "xrt|NAME", host_.memory,
                 "Where contiguous memory comes from: XRT, or the u-dma-buf of this name; the default is XRT if it is "
                 "installed, or else udmabuf0");
    options.real("--timeout", "SECONDS", device_.timeout_seconds, 0.001, 86400,
                 "How long the core may go without progress; the default follows from the program");
    options.path("--system-root", "DIR", host_.root, "Where the board's /dev, /sys and /usr/lib are; the default is /");
  }

  int run() override {
    Job job = read_job(job_);
    const LinuxHost host = open_linux_host(host_);
    ZynqDevice device(*host.registers, *host.memory, device_);
    Session session(std::move(job.artifacts), device);
    const int status = run_job(job, session);
    fmt::print("{}", timing_report(device.report(), session.step_times()));
    return status;
  }

 private:
  JobOptions job_;
  LinuxOptions host_;
  ZynqOptions device_;
};

const Registration<Run> kRegistration("run", "Run a compiled model on this Zynq board");

}  // namespace
}  // namespace systola
