#include "arch/isa/disassemble.h"

#include <iostream>

#include "arch/artifact_files.h"
#include "arch/artifacts/programs.h"
#include "arch/int8/check.h"
#include "arch/int8/definedness.h"
#include "arch/isa/program_check.h"
#include "arch/target.h"
#include "cli/support/command.h"
#include "cli/support/shared_options.h"
#include "support/error.h"

namespace systola {
namespace {

void check_rules(const Artifacts& artifacts) {
  for (const ProgramPart& part : program_parts(artifacts)) {
    const Artifacts program = single_program(artifacts, part);
    const auto fault = Target(artifacts.arch).has(Capability::Digits)
                           ? int8::find_broken_rule(int8::checked_program(program), program)
                           : find_broken_rule(checked_program(program), program);
    if (!fault) continue;
    refuse("{}{}. Compile the model again",
           part.first_instruction == 0 ? "" : fmt::format("counting from instruction {}, ", part.first_instruction),
           *fault);
  }
}

class Disassemble : public Command {
 public:
  void declare(Options& options) override {
    declare_compiled_model(options, model_);
    options.flag("--check", check_, "Print no listing, and prove that the program obeys the hardware's rules");
  }

  int run() override {
    const Artifacts artifacts = read_artifacts(model_);
    if (!check_) {
      disassemble(artifacts, std::cout);
    } else {
      check_rules(artifacts);
      std::cout << "The program obeys every rule.\n";
    }
    if (!std::cout.flush()) refuse("cannot write to standard output");
    return 0;
  }

 private:
  std::filesystem::path model_;
  bool check_ = false;
};

const Registration<Disassemble> kRegistration("disassemble", "List a compiled model's instructions, with their layers");

}  // namespace
}  // namespace systola
