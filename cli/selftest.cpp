#include "runtime/selftest/selftest.h"

#include "arch/architecture_file.h"
#include "cli/support/command.h"
#include "cli/support/shared_options.h"
#include "cli/support/zynq_options.h"

namespace systola {
namespace {

class SelftestCommand final : public Command {
 public:
  void declare(Options& options) override {
    declare_architecture(options, architecture_);
    zynq_.declare(options);
  }

  int run() override {
    const Architecture arch = read_architecture(architecture_);
    const LinuxHost host = open_linux_host(zynq_.host);
    const SelftestReport report = selftest(*host.registers, *host.memory, arch, zynq_.device);
    say("{}", report.text());
    return report.failed_parts().empty() ? 0 : kExitMismatch;
  }

 private:
  std::filesystem::path architecture_;
  ZynqCommandOptions zynq_;
};

const Registration<SelftestCommand> kRegistration("selftest",
                                                  "Check this Zynq board's bitstream, clock, ports and units");

}  // namespace
}  // namespace systola
